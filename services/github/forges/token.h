/*
 * What a refusal means for a token that Outboard has minted. GitHub may answer 401, 403 or 404 for
 * a few seconds after making one, through its API and through git. An old one may have been
 * revoked.
 */
#pragma once

#include "common/base/clock.h"
#include "common/base/error.h"

#define ERR_UNAUTHORIZED "repo_unauthorized"
#define ERR_FORBIDDEN "repo_forbidden"
#define ERR_REPO_NOT_FOUND "repo_not_found"

/* It is all zero for any other credential. */
typedef struct {
    Deadline young_until;
    bool reused;          /* It was no longer young when this job took it. */
    Deadline *kept_until; /* This is in the cache, which forgets the token if it is zeroed. */
} TokenAge;

/*
 * Takes the failure of a request. If a young token was refused, it pauses and returns true, so that
 * the request is made again. If a reused one was, it forgets that and makes the failure transient.
 */
bool token_await_acceptance(const TokenAge *age, Error *err);
/* Whether another token might not fail in this way. */
bool token_may_be_stale(const Error *err);
