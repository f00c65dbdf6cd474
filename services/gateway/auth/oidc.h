/* OpenID Connect, which Vercel speaks too. OIDC_PROTOCOL is its way in; this is the pure part. */
#pragma once

#include "common/base/json.h"

typedef struct {
    const char *issuer;
    const char *client_id;
    const char *nonce;
    int64_t now_ms;
} IdTokenTerms;

/* Judges the claims of an ID token whose signature is good. */
bool id_token_check(const json_t *claims, IdTokenTerms terms, Error *err);
