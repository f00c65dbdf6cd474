#include "common/io/turnstile.h"

typedef struct {
    ListNode node;
    Cond called;
} Place;

/* Only the first is woken, so a long line costs no more for each than a short one. */
static void call_next(Turnstile *turnstile) {
    Place *next = LIST_FIRST(&turnstile->line, Place, node);
    if (next) {
        cond_wake_all(&next->called);
    }
}

Turnstile *turnstile_enter(Turnstile *turnstile, size_t at_once, Deadline deadline, Error *err) {
    Place place = {0};
    list_append(&turnstile->line, &place.node);
    bool admitted = true;
    while (admitted && (turnstile->line.first != &place.node || turnstile->inside >= at_once)) {
        admitted = cond_wait(&place.called, deadline, err);
    }
    list_remove(&turnstile->line, &place.node);
    turnstile->inside += admitted;
    call_next(turnstile);
    return admitted ? turnstile : NULL;
}

void turnstile_leave(Turnstile *turnstile) {
    turnstile->inside--;
    call_next(turnstile);
}

Lock *lock_take(Lock *lock, Deadline deadline, Error *err) {
    return turnstile_enter(&lock->turnstile, 1, deadline, err) ? lock : NULL;
}

void lock_release(Lock *lock) {
    turnstile_leave(&lock->turnstile);
}
