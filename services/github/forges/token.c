#include "services/github/forges/token.h"

#include "common/io/fiber.h"

#define PAUSE_MS 500

static bool is_refusal(const Error *err) {
    return error_is(err, ERR_UNAUTHORIZED) || error_is(err, ERR_FORBIDDEN) ||
           error_is(err, ERR_REPO_NOT_FOUND);
}

bool token_await_acceptance(const TokenAge *age, Error *err) {
    if (!age->kept_until || !is_refusal(err)) {
        return false;
    }
    if (deadline_left_ms(age->young_until)) {
        return fiber_sleep(PAUSE_MS, err);
    }
    if (age->reused || error_is(err, ERR_UNAUTHORIZED)) {
        *age->kept_until = (Deadline){0};
    }
    err->transient = err->counted = age->reused;
    return false;
}

bool token_may_be_stale(const Error *err) {
    return error_is(err, ERR_UNAUTHORIZED) || (is_refusal(err) && err->transient);
}
