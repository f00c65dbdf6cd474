/* JSON Web Tokens, signed and verified by libjose. */
#pragma once

#include "common/base/json.h"

/* Reads an RSA private key in any form that pem_decode takes, as a JWK. Errors never quote it. */
json_t *jwk_from_pem(Slice text, Error *err);
/* Returns a token with these claims, signed with RS256, or NULL. */
const char *jwt_sign(const json_t *key, const json_t *claims, Arena *arena, Error *err);
/*
 * Returns the claims if one of `key_set`'s keys signed them, with RS256, RS384, RS512, PS256, ES256
 * or ES384. Judging the claims is the caller's job.
 */
json_t *jwt_verify(Slice token, const json_t *key_set, Error *err);
