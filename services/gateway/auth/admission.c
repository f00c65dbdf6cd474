#include "services/gateway/auth/admission.h"

#include "common/base/log.h"
#include "services/gateway/auth/revoker.h"
#include "services/gateway/auth/tokens.h"
#include "services/gateway/store/runs.h"

#define BY_OUTBOARD "outboard"
#define LOOK_EVERY_MS (10 * SECOND_MS)
#define ACCOUNTS_A_TURN 100

int64_t admission_end(const Settings *settings) {
    return clock_now_ms() + max_int(settings->admission_s, settings->sign_in_s) * SECOND_MS;
}

void admission_enforce(Context *ctx) {
    Strings sessions = {0};
    if (!inactive_users_cancel_runs(ctx->db, ctx->caller.user, &sessions)) {
        log_failure(ctx->err, "cannot cancel the runs of users who have no access");
    }
    EACH (session, sessions) {
        queue_wake(ctx->gateway->queue, *session);
    }
}

/* This catches a lapse by time, and a run that was being stored just as its user was disabled. */
void admission_watch_runs(void *arg) {
    while (fiber_sleep(REVOKER_ROUND_MS, IGNORE_ERROR)) {
        SCOPED(Arena) arena = {0};
        Context ctx = context_of(arg, &arena, (Caller){BY_OUTBOARD});
        admission_enforce(&ctx);
    }
}

static int64_t pause_ms(const Settings *settings) {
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
        !fiber_sleep(pause_ms(ctx->gateway->settings), IGNORE_ERROR)) {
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

void admission_check_accounts(void *arg) {
    Gateway *gateway = arg;
    while (fiber_sleep(pause_ms(gateway->settings), IGNORE_ERROR)) {
        EACH (provider, gateway->providers->configured) {
            SCOPED(Arena) arena = {0};
            Context ctx = context_of(gateway, &arena, (Caller){0});
            if (!check_due(&ctx, provider)) {
                log_failure(ctx.err, "cannot hold accounts against the allow-list");
            }
        }
    }
}
