/* Tries an OpenID provider without a browser, for `outboard doctor` and the set-up page. */
#include "services/gateway/auth/caller.h"
#include "services/gateway/auth/oidc.h"

/* It is long enough to be a PKCE verifier. */
#define MADE_UP "outboard-doctor-outboard-doctor-outboard-doctor"

/*
 * With prompt=none, a provider sends a stranger straight back with an error, but only to a callback
 * URL that it knows. Some answer with a page either way, which proves nothing.
 */
static bool probe_callback(IdentityProvider *provider, Arena *arena, ProbeResult *proof,
                           Error *err) {
    const char *url =
        provider_sign_in_url(provider, &(SignInAttempt){MADE_UP, MADE_UP, MADE_UP}, arena, err);
    if (!url) {
        return false;
    }
    SCOPED(HttpReply) page = {0};
    HttpCall call = {.url = arena_printf(arena, "%s&prompt=none", url),
                     .timeout_ms = PROVIDER_CALL_MS};
    if (!http_call(provider->all->http, &call, &page, err)) {
        return false;
    }
    if (page.status == 400 || page.status == 401) {
        return fail(err, ERR_SIGN_IN_FAILED,
                    "it refuses the client %s with the callback URL %s; register both there",
                    provider->client_id, provider->callback_url);
    }
    Slice target = slice_of(http_header(&page.headers, "Location"));
    proof->callback_url = slice_starts_with(target, slice_of(provider->callback_url));
    EACH (refusal, STRINGS("error=invalid_scope", "error=unauthorized_client")) {
        if (proof->callback_url && slice_contains(target, slice_of(*refusal))) {
            return fail(err, ERR_SIGN_IN_FAILED, "it answers %s to the scopes \"%s\"", *refusal,
                        provider->scopes);
        }
    }
    return true;
}

static bool refuses_client(const Error *err) {
    return error_is(err, "invalid_client") || error_is(err, ERR_UNAUTHORIZED) ||
           error_is(err, "unauthorized_client");
}

/*
 * A provider may refuse a made-up grant before it looks at the secret. So the secret is proven only
 * if the same grant with a made-up secret is refused for that reason.
 */
static bool probe_secret(IdentityProvider *provider, const json_t *metadata, ProbeResult *proof,
                         Error *err) {
    Strings grant = STRINGS("grant_type", "authorization_code", "code", MADE_UP, "redirect_uri",
                            provider->callback_url, "code_verifier", MADE_UP);
    Error answer;
    OWNED(json_t) tokens =
        oidc_ask_for_tokens(provider, metadata, provider->client_secret, grant, &answer);
    if (tokens) {
        return fail(err, ERR_SIGN_IN_FAILED, "its token endpoint takes a made-up code");
    }
    if (answer.transient || error_is(&answer, ERR_NOT_FOUND) || refuses_client(&answer)) {
        *err = answer;
        return answer.transient ? false : error_wrap(err, "check the client's secret and id");
    }
    if (!provider->checks_secret) {
        OWNED(json_t) none = oidc_ask_for_tokens(provider, metadata, MADE_UP, grant, &answer);
        provider->checks_secret = !none && refuses_client(&answer);
    }
    proof->client = provider->checks_secret;
    return true;
}

/* Entra ID refuses a made-up code first, but tells of a wrong secret under this grant. */
static bool probe_client_credentials(IdentityProvider *provider, const json_t *metadata,
                                     Arena *arena, ProbeResult *proof, Error *err) {
    const char *scope = arena_printf(arena, "%s/.default", provider->client_id);
    OWNED(json_t) tokens =
        oidc_ask_for_tokens(provider, metadata, provider->client_secret,
                            STRINGS("grant_type", "client_credentials", "scope", scope), err);
    proof->client = tokens != NULL;
    /* Other providers give the same code to a client that may not use the grant. */
    bool wrong = !tokens && error_is(err, "invalid_client") &&
                 slice_contains(slice_of(err->message), S("AADSTS"));
    return !wrong || error_wrap(err, "check the client's secret");
}

bool oidc_probe(IdentityProvider *provider, Arena *arena, ProbeResult *out, Error *err) {
    provider->metadata_until = deadline_in(0);
    OWNED(json_t) metadata = oidc_discover(provider, arena, err);
    if (!metadata) {
        return error_wrap(err, "check the issuer");
    }
    OWNED(json_t) keys =
        provider_call(provider, json_text_at(metadata, "jwks_uri"), NULL, NULL, err);
    if (!keys) {
        return error_wrap(err, "its signing keys");
    }
    ProbeResult proof = {0};
    if (!probe_callback(provider, arena, &proof, err) ||
        !probe_secret(provider, metadata, &proof, err)) {
        return false;
    }
    if (!proof.client && *provider->client_secret &&
        !probe_client_credentials(provider, metadata, arena, &proof, err)) {
        return false;
    }
    *out = proof;
    return true;
}
