/* Checks JSON Web Tokens against a JSON Web Key Set. rsa.h signs them. */
#pragma once

#include "common/base/json.h"

/*
 * Returns the claims if one of `key_set`'s keys signed them, with RS256, RS384, RS512, PS256, ES256
 * or ES384. Judging the claims is the caller's job.
 */
json_t *jwt_verify(Slice token, const json_t *key_set, Error *err);
