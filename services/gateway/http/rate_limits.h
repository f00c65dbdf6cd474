/*
 * Rate limits, in fixed memory: names share a table of slots by a hash that nobody outside can
 * predict. Each may spend a minute's allowance at once, and earns it back evenly.
 */
#pragma once

#include "common/crypto/hash.h"

#define LIMITER_SLOTS 16384

typedef struct {
    Digest key;
    int64_t paid_until_us[LIMITER_SLOTS];
} RateLimiter;

RateLimiter *limiter_new(void);
DEFINE_OWNED(RateLimiter, free)

/* Counts a request. Returns 0 if it may pass, or how long until one may. 0 a minute is no limit. */
int64_t limiter_take(RateLimiter *limiter, Slice name, int64_t per_minute, int64_t now_ms);
