#include "services/gateway/auth/admission.h"

#include "common/base/log.h"
#include "services/gateway/auth/providers.h"
#include "services/gateway/store/runs.h"

#define LOOK_EVERY_MS (10 * SECOND_MS)
#define ACCOUNTS_A_TURN 100

int64_t admission_end(const Settings *settings) {
    return clock_now_ms() + max_int(settings->admission_s, settings->sign_in_s) * SECOND_MS;
}

bool admission_enforce(Context *ctx) {
    Strings sessions = {0};
    bool asked = inactive_users_cancel_runs(ctx->db, ctx->caller.user, &sessions);
    EACH (session, sessions) {
        queue_wake(ctx->gateway->queue, *session);
    }
    return asked;
}

int64_t admission_pause_ms(const Settings *settings) {
    return min_int(LOOK_EVERY_MS, settings->admission_check_s * SECOND_MS);
}

/* Returns why the account is no longer admitted, or NULL. An outage is no reason. */
static const char *ask_provider(Context *ctx, IdentityProvider *provider,
                                const DueAccount *account) {
    Identity now;
    OWNED(json_t) tokens = tokens_get(ctx, provider, account->user);
    if (!tokens || !provider->protocol->describe(provider, tokens, ctx->arena, &now, ctx->err)) {
        if (error_is(ctx->err, ERR_UNAUTHORIZED)) {
            return "the provider no longer vouches for it";
        }
        log_failure(ctx->err, "cannot ask a provider about a user's account");
        return NULL;
    }
    if (!text_equal(now.subject, account->stored.subject) ||
        !allow_list_admits(&ctx->gateway->providers->allowed, &now)) {
        return "it no longer fits the allow-list";
    }
    if (!identity_readmit(ctx->db, &now, admission_end(ctx->gateway->settings))) {
        log_failure(ctx->err, "cannot extend a user's admission");
    }
    return NULL;
}

static const char *find_reason_to_lapse(Context *ctx, IdentityProvider *provider,
                                        const DueAccount *account) {
    if (!account->has_tokens || !ctx->gateway->keys.count) {
        bool fits = allow_list_admits(&ctx->gateway->providers->allowed, &account->stored);
        return fits || !account->has_claims ? NULL : "it is no longer on the allow-list";
    }
    /* A provider may refuse a token for a moment after issuing it, so only a second no counts. */
    if (!ask_provider(ctx, provider, account) ||
        !fiber_sleep(admission_pause_ms(ctx->gateway->settings), IGNORE_ERROR)) {
        return NULL;
    }
    return ask_provider(ctx, provider, account);
}

/* It takes only so many, so that a slow provider cannot keep the others from their turn. */
static bool check_due(Context *ctx, IdentityProvider *provider) {
    for (int i = 0; i < ACCOUNTS_A_TURN; i++) {
        DueAccount account;
        if (!identity_claim_due(ctx->db, provider->id, provider->issuer,
                                ctx->gateway->settings->admission_check_s, &account)) {
            return false;
        }
        if (!account.user) {
            return true;
        }
        const char *reason = find_reason_to_lapse(ctx, provider, &account);
        if (reason && !identity_lapse(ctx->db, &account.stored, reason)) {
            return false;
        }
    }
    return true;
}

bool admission_check_accounts(Context *ctx) {
    bool checked = true;
    EACH (provider, ctx->gateway->providers->configured) {
        checked &= check_due(ctx, provider);
    }
    return checked;
}
