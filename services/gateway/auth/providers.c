#include "services/gateway/auth/providers.h"

#include "common/crypto/encoding.h"
#include "services/shared/github_app.h"

#include <ctype.h>

#define CLAIM_MAX_BYTES 320
#define USUAL_SCOPES "openid email profile"

static bool check_complete(const IdentityProvider *provider, const char *prefix, Error *err) {
    /* PKCE is all that a provider may ask of a client without a secret, but these two ask more. */
    bool wants_secret = !text_equal(provider->id, PROVIDER_OIDC);
    const char *missing = !*provider->client_id                       ? "CLIENT_ID"
                          : !*provider->issuer                        ? "ISSUER"
                          : wants_secret && !*provider->client_secret ? "CLIENT_SECRET"
                                                                      : NULL;
    if (missing) {
        return fail(err, ERR_INVALID, "signing in with %s also needs %s_%s", provider->label,
                    prefix, missing);
    }
    return true;
}

bool providers_open(IdentityProviders *providers, const Settings *settings, const char *public_url,
                    Arena *arena, Error *err) {
    const struct {
        const char *prefix; /* of its variables */
        IdentityProvider provider;
    } KNOWN[] = {
        {"GITHUB",
         {PROVIDER_GITHUB, "GitHub", &GITHUB_PROTOCOL, settings->github_server_url,
          settings->github_client_id, settings->github_client_secret, "read:org user:email"}},
        {"VERCEL",
         {PROVIDER_VERCEL, "Vercel", &OIDC_PROTOCOL, settings->vercel_issuer,
          settings->vercel_client_id, settings->vercel_client_secret, USUAL_SCOPES}},
        {"OIDC",
         {PROVIDER_OIDC, settings->oidc_name, &OIDC_PROTOCOL, settings->oidc_issuer,
          settings->oidc_client_id, settings->oidc_client_secret,
          *settings->oidc_scopes ? settings->oidc_scopes : USUAL_SCOPES}},
    };
    providers->settings = settings;
    for (size_t i = 0; i < COUNT_OF(KNOWN); i++) {
        IdentityProvider provider = KNOWN[i].provider;
        bool has_own_issuer = text_equal(provider.id, PROVIDER_OIDC) && *provider.issuer;
        if (!*provider.client_id && !*provider.client_secret && !has_own_issuer) {
            continue;
        }
        if (!check_complete(&provider, KNOWN[i].prefix, err)) {
            return false;
        }
        provider.callback_url = sign_in_callback_url(public_url, provider.id, arena);
        provider.all = providers;
        *ARRAY_PUSH(arena, &providers->configured) = provider;
    }
    providers->http = providers->configured.count ? http_client_new() : NULL;
    return allow_list_load(&providers->allowed, settings, arena, err);
}

void providers_close(IdentityProviders *providers) {
    EACH (provider, providers->configured) {
        json_decref(provider->metadata);
    }
    if (providers->http) {
        http_client_free(providers->http);
    }
}

IdentityProvider *providers_find(const IdentityProviders *providers, const char *id) {
    EACH (provider, providers->configured) {
        if (text_equal(provider->id, id)) {
            return provider;
        }
    }
    return NULL;
}

const char *provider_sign_in_url(IdentityProvider *provider, const SignInAttempt *attempt,
                                 Arena *arena, Error *err) {
    const char *endpoint = provider->protocol->endpoint(provider, arena, err);
    if (!endpoint) {
        return NULL;
    }
    Digest digest = sha256(slice_of(attempt->verifier));
    SCOPED(Buf) challenge = {0};
    base64url_encode(&challenge, digest_slice(&digest));
    Strings fields =
        STRINGS("response_type", "code", "client_id", provider->client_id, "redirect_uri",
                provider->callback_url, "scope", provider->scopes, "state", attempt->state, "nonce",
                attempt->nonce, "code_challenge", challenge.data, "code_challenge_method", "S256");
    return arena_printf(arena, "%s%c%s", endpoint,
                        slice_contains(slice_of(endpoint), S("?")) ? '&' : '?',
                        form_encode(fields, arena));
}

static void explain_refusal(const IdentityProvider *provider, const HttpReply *reply,
                            const json_t *body, Error *err) {
    int status = reply->status;
    Slice named = json_slice_at(body, "error");
    bool limited = status == 429 || *http_header(&reply->headers, "Retry-After") ||
                   text_equal(http_header(&reply->headers, "x-ratelimit-remaining"), "0");
    bool transient = limited || status >= 500;
    const char *code = transient                                ? ERR_UNAVAILABLE
                       : named.len && slice_is_word(named, "_") ? named.data
                       : status == 401                          ? ERR_UNAUTHORIZED
                       : status == 403 || status == 404         ? ERR_NOT_FOUND
                                                                : ERR_SIGN_IN_FAILED;
    error_set(err, code, transient, "%s answered HTTP %d%s: %.60s %.300s", provider->label, status,
              body ? "" : ", without JSON", named.data,
              json_text_at(body, named.len ? "error_description" : "message"));
}

json_t *provider_call(const IdentityProvider *provider, const char *url, const char *authorization,
                      const char *form, Error *err) {
    SCOPED(Arena) arena = {0};
    HttpCall call = {form ? "POST" : NULL, url, .body = slice_of(form),
                     .timeout_ms = PROVIDER_CALL_MS};
    strings_add(&arena, &call.headers, "Accept: application/json");
    if (form) {
        strings_add(&arena, &call.headers, "Content-Type: application/x-www-form-urlencoded");
    }
    if (authorization) {
        strings_add(&arena, &call.headers,
                    arena_printf(&arena, "Authorization: %s", authorization));
    }
    SCOPED(HttpReply) reply = {0};
    if (!http_call(provider->all->http, &call, &reply, err)) {
        fail_transient(err, ERR_UNAVAILABLE, "no answer from %s: %s", provider->label,
                       err->message);
        return NULL;
    }
    OWNED(json_t) body = json_parse_repairing(buf_slice(&reply.body), IGNORE_ERROR);
    if (!http_reply_ok(&reply) || !body || json_at(body, "error")) {
        explain_refusal(provider, &reply, body, err);
        return NULL;
    }
    return STEAL(body);
}

const char *bearer_of(const json_t *tokens, Arena *arena, Error *err) {
    Slice token = json_slice_at(tokens, "access_token");
    bool fit = token.len > 0;
    for (size_t i = 0; i < token.len; i++) {
        fit &= isgraph((unsigned char)token.data[i]) != 0;
    }
    if (!fit) {
        fail(err, ERR_SIGN_IN_FAILED, "the provider sent no access token");
        return NULL;
    }
    return arena_printf(arena, "Bearer %s", token.data);
}

const char *claim_text(const json_t *claims, const char *name, Arena *arena) {
    Slice text = json_slice_at(claims, name);
    for (size_t i = 0; i < text.len; i++) {
        if (iscntrl((unsigned char)text.data[i])) {
            return "";
        }
    }
    return text.len <= CLAIM_MAX_BYTES ? arena_text(arena, text) : "";
}
