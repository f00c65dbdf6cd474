/* OpenID Connect, which Vercel speaks too. OIDC_PROTOCOL is its way in. */
#pragma once

#include "common/base/json.h"
#include "services/gateway/auth/providers.h"

typedef struct {
    const char *issuer;
    const char *client_id;
    const char *nonce; /* NULL for a token that a refresh has brought */
    int64_t now_ms;
} ExpectedClaims;

/* Judges the claims of an ID token whose signature is good. */
bool id_token_check(const json_t *claims, ExpectedClaims expected, Error *err);

/* Returns a reference of the caller's own, since another fiber may replace the provider's. */
json_t *oidc_discover(IdentityProvider *provider, Arena *arena, Error *err);
/* Sends a grant's fields to the token endpoint, as our client with this secret. */
json_t *oidc_ask_for_tokens(const IdentityProvider *provider, const json_t *metadata,
                            const char *secret, Strings grant, Error *err);
bool oidc_probe(IdentityProvider *provider, Arena *arena, ProbeResult *out, Error *err);
