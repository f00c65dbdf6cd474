/* Finding out who sent a request, and holding them to their rate limits. */
#pragma once

#include "services/gateway/http/call.h"

#define LIMITER_SLOTS 16384

/*
 * Names share a fixed table of slots, by a hash that nobody else can predict. Each name may spend a
 * minute's allowance at once, and earns it back evenly.
 */
typedef struct RateLimiter {
    Digest key;
    int64_t paid_until_us[LIMITER_SLOTS];
} RateLimiter;

RateLimiter *limiter_new(void);
DEFINE_OWNED(RateLimiter, free)
/* Counts a request. Returns 0 if it may pass, or how long until one may. 0 a minute is no limit. */
int64_t limiter_take(RateLimiter *limiter, Slice name, int64_t per_minute, int64_t now_ms);

/* Fills in the caller from the request's key or cookie, and counts the request against them. */
bool authenticate(Call *call);
/* Counts a stranger's request against the address that it came from. */
bool rate_limit_stranger(Call *call);
/* Counts something costly against a further limit of the caller's. */
bool rate_limit_costly(Call *call, const char *what, int64_t per_minute);
