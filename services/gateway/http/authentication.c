#include "services/gateway/http/authentication.h"

#include "services/gateway/http/browser.h"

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

static bool take_turn(Call *call, RateLimiter *limiter, Slice name, int64_t per_minute) {
    int64_t wait_ms = limiter_take(limiter, name, per_minute, clock_monotonic_ms());
    if (wait_ms) {
        fail(call->err, ERR_RATE_LIMITED, "too many requests; the limit is %d a minute",
             (int)per_minute);
        call->err->retry_after_ms = wait_ms;
    }
    return wait_ms == 0;
}

bool rate_limit_stranger(Call *call) {
    Gateway *gateway = call->gateway;
    Slice network = site_network(site_client(&gateway->site, call->http), call->arena);
    return take_turn(call, gateway->strangers, network, gateway->settings->stranger_rate_limit);
}

bool rate_limit_costly(Call *call, const char *what, int64_t per_minute) {
    Slice name = slice_of(arena_printf(call->arena, "%s %s", what, call->caller->user));
    return take_turn(call, call->gateway->users, name, per_minute);
}

static bool refuse_unknown(Call *call, Slice token, bool by_key) {
    if (by_key && key_has_lapsed(call->db, token)) {
        return fail(call->err, ERR_UNAUTHORIZED,
                    "this key's user must sign in again at %s; the key then works as before",
                    call->gateway->site.url);
    }
    return fail(call->err, ERR_UNAUTHORIZED, "%s",
                by_key      ? "the API key is unknown, expired or revoked"
                : token.len ? "this sign-in has ended; sign in again"
                            : "send an API key as `Authorization: Bearer KEY`, or sign in");
}

bool authenticate(Call *call) {
    Gateway *gateway = call->gateway;
    const HttpMessage *message = &call->http->message;
    Slice key = slice_of(http_header(&message->headers, "Authorization"));
    bool by_key = slice_is_any_case(slice_split(&key, ' '), "Bearer");
    Slice token = by_key ? slice_trim(key) : cookie_get(call->http, &gateway->site, SESSION_COOKIE);
    SCOPED(HttpHold) hold = http_hold(call->http);
    if (token.len && !caller_by_token(call->db, token, !by_key, call->caller)) {
        return false;
    }
    if (!call->caller->user) {
        if (rate_limit_stranger(call)) {
            return refuse_unknown(call, token, by_key);
        }
        return false;
    }
    if (!by_key && !request_is_own(message, gateway->site.origin)) {
        return fail(call->err, ERR_CROSS_ORIGIN, "a cookie counts only with `Origin: %s`",
                    gateway->site.origin);
    }
    const Settings *settings = gateway->settings;
    return take_turn(call, gateway->users, slice_of(call->caller->user),
                     call->caller->role == ROLE_ADMIN ? settings->admin_rate_limit
                                                      : settings->rate_limit);
}
