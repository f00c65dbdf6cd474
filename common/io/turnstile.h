/* Lets only so many fibers into a stretch that waits. A zeroed one is empty. */
#pragma once

#include "common/io/fiber.h"

typedef struct {
    size_t inside;
    Cond left;
} Turnstile;

/* Returns `turnstile`, for `OWNED(Turnstile) turn = turnstile_enter(...)`; NULL if cancelled. */
Turnstile *turnstile_enter(Turnstile *turnstile, size_t at_once, Error *err);
void turnstile_leave(Turnstile *turnstile);
DEFINE_OWNED(Turnstile, turnstile_leave)
