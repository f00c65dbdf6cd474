/* The services that people sign in with, all by OAuth's authorization code flow with PKCE. */
#pragma once

#include "common/http/client.h"
#include "services/gateway/auth/allow_list.h"

/* The provider, or what it sent, is at fault. */
#define ERR_SIGN_IN_FAILED "sign_in_failed"

#define PROVIDER_CALL_MS (10 * SECOND_MS)

typedef struct IdentityProvider IdentityProvider;

/* What ties a callback to the browser that set out. */
typedef struct {
    const char *state;
    const char *verifier;
    const char *nonce;
} SignInAttempt;

/* What a provider has been seen to take. */
typedef struct {
    bool client; /* This covers its id, and its secret if it has one. */
    bool callback_url;
} ProbeResult;

typedef struct {
    /* Where browsers are sent. NULL on failure. */
    const char *(*endpoint)(IdentityProvider *provider, Arena *arena, Error *err);
    /* Trades the callback's code for who has signed in. */
    bool (*identify)(IdentityProvider *provider, const SignInAttempt *attempt, const char *code,
                     Arena *arena, Identity *out, Error *err);
    /* Trades a refresh token for tokens as tokens.h has them. NULL on failure. */
    json_t *(*renew)(IdentityProvider *provider, const char *refresh_token, Error *err);
    /* Says whose tokens they are now. ERR_UNAUTHORIZED if the provider takes them no more. */
    bool (*describe)(IdentityProvider *provider, const json_t *tokens, Arena *arena, Identity *out,
                     Error *err);
    /* Tries our client without a browser. It fails only for what the provider has refused. */
    bool (*probe)(IdentityProvider *provider, Arena *arena, ProbeResult *out, Error *err);
} SignInProtocol;

extern const SignInProtocol GITHUB_PROTOCOL;
extern const SignInProtocol OIDC_PROTOCOL;

typedef struct IdentityProviders {
    const Settings *settings;
    AllowList allowed;
    ARRAY(IdentityProvider) configured;
    HttpClient *http; /* It is NULL if none is configured. */
} IdentityProviders;

struct IdentityProvider {
    const char *id;
    const char *label;
    const SignInProtocol *protocol;
    const char *issuer;
    const char *client_id;
    const char *client_secret;
    const char *scopes;
    const char *callback_url;
    const IdentityProviders *all;
    json_t *metadata; /* It comes from discovery, which is done again after `metadata_until`. */
    Deadline metadata_until;
    bool checks_secret; /* It has refused a made-up secret, which need not be sent again. */
    bool has_signed_in; /* Somebody has come back from it since this process began. */
};

/* Fills in zeroed IdentityProviders, which must not move afterwards. It calls none of them. */
bool providers_open(IdentityProviders *providers, const Settings *settings, const char *public_url,
                    Arena *arena, Error *err);
void providers_close(IdentityProviders *providers);
DEFINE_OWNED(IdentityProviders, providers_close)
/* NULL unless it is configured. */
IdentityProvider *providers_find(const IdentityProviders *providers, const char *id);

/* NULL on failure. */
const char *provider_sign_in_url(IdentityProvider *provider, const SignInAttempt *attempt,
                                 Arena *arena, Error *err);

/*
 * For protocols. GETs JSON, or POSTs `form` for it. `authorization` may be NULL. A reply that is
 * not 2xx, or has an `error`, fails with OAuth's own code if it has one, and else as ERR_NOT_FOUND
 * for 403 and 404, ERR_UNAUTHORIZED for 401 and ERR_SIGN_IN_FAILED. Rate limits and server errors
 * are transient.
 */
json_t *provider_call(const IdentityProvider *provider, const char *url, const char *authorization,
                      const char *form, Error *err);
/* The header's value, or NULL if the reply holds no token that is fit for a header. */
const char *bearer_of(const json_t *tokens, Arena *arena, Error *err);
/* A string of a reply; empty if it is overlong or has control characters. */
const char *claim_text(const json_t *claims, const char *name, Arena *arena);
