#include "common/io/turnstile.h"

Turnstile *turnstile_enter(Turnstile *turnstile, size_t at_once, Error *err) {
    while (turnstile->inside >= at_once) {
        if (!cond_wait(&turnstile->left, NO_DEADLINE, err)) {
            return NULL;
        }
    }
    turnstile->inside++;
    return turnstile;
}

void turnstile_leave(Turnstile *turnstile) {
    turnstile->inside--;
    cond_wake_all(&turnstile->left);
}
