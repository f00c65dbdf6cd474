#include "services/gateway/auth/tokens.h"

#include "services/gateway/store/identities.h"

#define RENEW_AHEAD_MS MINUTE_MS
#define RENEWAL_MS (PROVIDER_CALL_MS + 5 * SECOND_MS)
#define RENEWAL_PAUSE_MS 100

static const char *context_of(const IdentityProvider *provider, const char *user, Arena *arena) {
    return arena_printf(arena, "%s tokens %s", provider->id, user);
}

bool tokens_keep(Gateway *gateway, const IdentityProvider *provider, const char *user, Slice tokens,
                 Error *err) {
    SCOPED(Arena) arena = {0};
    Slice sealed = S("");
    if (tokens.len && gateway->keys.count) {
        sealed = seal(&arena, gateway->keys.items, context_of(provider, user, &arena), tokens);
    }
    return identity_keep_tokens(gateway->database, user, provider->issuer, sealed, err);
}

static bool are_stale(const json_t *tokens) {
    int64_t expires_ms = json_int_at(tokens, "expires_ms");
    return expires_ms && expires_ms < clock_now_ms() + RENEW_AHEAD_MS;
}

static json_t *renew(Gateway *gateway, IdentityProvider *provider, const char *user,
                     const json_t *old, Error *err) {
    /* A refresh token may work only once, so the answer must not be lost to a cancellation. */
    SCOPED(Shield) shield = fiber_shield();
    SCOPED(Arena) arena = {0};
    OWNED(json_t) tokens =
        provider->protocol->renew(provider, json_text_at(old, "refresh_token"), err);
    bool withdrawn =
        !tokens && (error_is(err, "bad_refresh_token") || error_is(err, "invalid_grant") ||
                    error_is(err, "interaction_required"));
    if (!tokens && !withdrawn) {
        /* This is about our own client, and says nothing of the user. */
        if (error_is(err, ERR_UNAUTHORIZED)) {
            fail(err, ERR_SIGN_IN_FAILED, "%s", err->message);
        }
        return NULL;
    }
    if (!tokens_keep(gateway, provider, user, tokens ? json_dump_in(&arena, tokens) : S(""), err)) {
        return NULL;
    }
    if (withdrawn) {
        fail(err, ERR_UNAUTHORIZED, "the tokens have expired or were withdrawn");
    }
    return STEAL(tokens);
}

/* One request at a time renews them, and the others wait for it. */
json_t *tokens_get(Gateway *gateway, IdentityProvider *provider, const char *user, Error *err) {
    Deadline patience = deadline_in(RENEWAL_MS + SECOND_MS);
    do {
        SCOPED(Arena) arena = {0};
        Slice sealed;
        Slice text;
        if (!identity_tokens(gateway->database, user, provider->issuer, &arena, &sealed, err)) {
            return NULL;
        }
        if (!sealed.len || !unseal(&arena, gateway->keys, context_of(provider, user, &arena),
                                   sealed, &text, IGNORE_ERROR)) {
            fail(err, ERR_UNAUTHORIZED, "there are no tokens");
            return NULL;
        }
        OWNED(json_t) tokens = json_parse(text, err);
        if (!are_stale(tokens)) {
            return STEAL(tokens);
        }
        if (identity_begin_renewal(gateway->database, user, sealed, RENEWAL_MS)) {
            return renew(gateway, provider, user, tokens, err);
        }
    } while (deadline_left_ms(patience) && fiber_sleep(RENEWAL_PAUSE_MS, IGNORE_ERROR));
    fail_transient(err, ERR_UNAVAILABLE, "a user's %s tokens are still being renewed",
                   provider->label);
    return NULL;
}
