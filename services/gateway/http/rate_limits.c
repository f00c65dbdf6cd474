#include "services/gateway/http/rate_limits.h"

#include "common/base/clock.h"

#define MS_US 1000
#define MINUTE_US (MINUTE_MS * MS_US)

RateLimiter *limiter_new(void) {
    RateLimiter *limiter = NEW(RateLimiter);
    limiter->key = random_digest();
    return limiter;
}

int64_t limiter_take(RateLimiter *limiter, Slice name, int64_t per_minute, int64_t now_ms) {
    if (per_minute == 0) {
        return 0;
    }
    Digest hash = hmac_sha256(&limiter->key, name);
    int64_t *paid_until_us =
        &limiter->paid_until_us[(hash.bytes[0] << 8 | hash.bytes[1]) % LIMITER_SLOTS];
    int64_t now_us = now_ms * MS_US;
    int64_t next_us = max_int(*paid_until_us, now_us) + MINUTE_US / per_minute;
    int64_t excess_us = next_us - now_us - MINUTE_US;
    if (excess_us > 0) {
        return (excess_us + MS_US - 1) / MS_US;
    }
    *paid_until_us = next_us;
    return 0;
}
