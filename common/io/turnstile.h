/* Lets so many fibers at once into a stretch that waits, in turn. A zeroed one is empty. */
#pragma once

#include "common/io/fiber.h"

typedef struct {
    size_t inside;
    List line;
} Turnstile;

/* Returns `turnstile`, for `OWNED(Turnstile) turn = turnstile_enter(...)`; NULL on failure. */
Turnstile *turnstile_enter(Turnstile *turnstile, size_t at_once, Deadline deadline, Error *err);
void turnstile_leave(Turnstile *turnstile);
DEFINE_OWNED(Turnstile, turnstile_leave)

/* A turnstile for one. */
typedef struct {
    Turnstile turnstile;
} Lock;

/* Returns `lock`, so that `OWNED(Lock) held = lock_take(...)` releases it; NULL on failure. */
Lock *lock_take(Lock *lock, Deadline deadline, Error *err);
void lock_release(Lock *lock);
DEFINE_OWNED(Lock, lock_release)
