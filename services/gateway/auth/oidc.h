/* OpenID Connect, which Vercel speaks too. OIDC_PROTOCOL is its way in. */
#pragma once

#include "common/base/json.h"

typedef struct {
    const char *issuer;
    const char *client_id;
    const char *nonce; /* It is NULL for a token that a refresh has brought. */
    int64_t now_ms;
} ExpectedClaims;

/* Judges the claims of an ID token whose signature is good. */
bool id_token_check(const json_t *claims, ExpectedClaims expected, Error *err);
