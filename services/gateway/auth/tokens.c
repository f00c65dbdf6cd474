#include "services/gateway/auth/tokens.h"

#define RENEW_AHEAD_MS MINUTE_MS
#define RENEWAL_MS (PROVIDER_CALL_MS + 5 * SECOND_MS)
#define RENEWAL_PAUSE_MS 100

static const char *seal_context(const IdentityProvider *provider, const char *user, Arena *arena) {
    return arena_printf(arena, "%s tokens %s", provider->id, user);
}

bool tokens_keep(Context *ctx, const IdentityProvider *provider, const char *user, Slice tokens) {
    Slice sealed = S("");
    if (tokens.len && ctx->gateway->keys.count) {
        sealed = seal(ctx->arena, ctx->gateway->keys.items,
                      seal_context(provider, user, ctx->arena), tokens);
    }
    return identity_keep_tokens(ctx->db, user, provider->issuer, sealed);
}

static bool are_stale(const json_t *tokens) {
    int64_t expires_ms = json_int_at(tokens, "expires_ms");
    return expires_ms && expires_ms < clock_now_ms() + RENEW_AHEAD_MS;
}

static json_t *renew(Context *ctx, IdentityProvider *provider, const char *user,
                     const json_t *old) {
    /* A refresh token may work only once, so the answer must not be lost to a cancellation. */
    SCOPED(Shield) shield = fiber_shield();
    OWNED(json_t) tokens =
        provider->protocol->renew(provider, json_text_at(old, "refresh_token"), ctx->err);
    bool withdrawn = !tokens && (error_is(ctx->err, "bad_refresh_token") ||
                                 error_is(ctx->err, "invalid_grant") ||
                                 error_is(ctx->err, "interaction_required"));
    if (!tokens && !withdrawn) {
        /* This is about our own client, and says nothing of the user. */
        if (error_is(ctx->err, ERR_UNAUTHORIZED)) {
            fail(ctx->err, ERR_SIGN_IN_FAILED, "%s", ctx->err->message);
        }
        return NULL;
    }
    if (!tokens_keep(ctx, provider, user, tokens ? json_dump_in(ctx->arena, tokens) : S(""))) {
        return NULL;
    }
    if (withdrawn) {
        fail(ctx->err, ERR_UNAUTHORIZED, "the tokens have expired or were withdrawn");
    }
    return STEAL(tokens);
}

/* One request at a time renews them, and the others wait for it. */
json_t *tokens_get(Context *ctx, IdentityProvider *provider, const char *user) {
    Deadline patience = deadline_in(RENEWAL_MS + SECOND_MS);
    do {
        Slice sealed;
        Slice text;
        if (!identity_tokens(ctx->db, user, provider->issuer, &sealed)) {
            return NULL;
        }
        if (!sealed.len ||
            !unseal(ctx->arena, ctx->gateway->keys, seal_context(provider, user, ctx->arena),
                    sealed, &text, IGNORE_ERROR)) {
            fail(ctx->err, ERR_UNAUTHORIZED, "there are no tokens");
            return NULL;
        }
        OWNED(json_t) tokens = json_parse(text, ctx->err);
        if (!are_stale(tokens)) {
            return STEAL(tokens);
        }
        if (identity_begin_renewal(ctx->db, user, sealed, RENEWAL_MS)) {
            return renew(ctx, provider, user, tokens);
        }
    } while (deadline_left_ms(patience) && fiber_sleep(RENEWAL_PAUSE_MS, IGNORE_ERROR));
    fail_transient(ctx->err, ERR_UNAVAILABLE, "a user's %s tokens are still being renewed",
                   provider->label);
    return NULL;
}
