#include "services/gateway/auth/admission.h"

#include "common/base/log.h"
#include "services/gateway/auth/tokens.h"
#include "services/gateway/store/identities.h"
#include "services/gateway/store/users.h"

#define BY_OUTBOARD "outboard"
#define LOOK_EVERY_MS (10 * SECOND_MS)
#define ACCOUNTS_A_TURN 100

int64_t admission_end(const Settings *settings) {
    return clock_now_ms() + max_int(settings->admission_s, settings->sign_in_s) * SECOND_MS;
}

void admission_enforce(Gateway *gateway, const char *by) {
    SCOPED(Arena) arena = {0};
    Strings sessions = {0};
    Error err;
    if (!inactive_users_cancel_runs(gateway->database, by, &arena, &sessions, &err)) {
        log_failure(&err, "cannot cancel the runs of users who have no access");
    }
    EACH (session, sessions) {
        queue_wake(gateway->queue, *session);
    }
}

/* This catches a lapse by time, and a run that was being stored just as its user was disabled. */
void admission_watch_runs(void *arg) {
    while (fiber_sleep(REVOKER_ROUND_MS, IGNORE_ERROR)) {
        admission_enforce(arg, BY_OUTBOARD);
    }
}

static int64_t pause_ms(const Settings *settings) {
    return min_int(LOOK_EVERY_MS, settings->admission_check_s * SECOND_MS);
}

/* Returns why the account is no longer admitted, or NULL. An outage at the provider is no reason.
 */
static const char *ask_provider(Gateway *gateway, IdentityProvider *provider,
                                const DueAccount *account) {
    SCOPED(Arena) arena = {0};
    Error err;
    Identity now;
    OWNED(json_t) tokens = tokens_get(gateway, provider, account->user, &err);
    if (!tokens || !provider->protocol->describe(provider, tokens, &arena, &now, &err)) {
        if (error_is(&err, ERR_UNAUTHORIZED)) {
            return "the provider no longer vouches for it";
        }
        log_failure(&err, "cannot ask a provider about a user's account");
        return NULL;
    }
    if (!text_equal(now.subject, account->stored.subject) ||
        !allow_list_admits(&gateway->providers.allowed, &now)) {
        return "it no longer fits the allow-list";
    }
    if (!identity_readmit(gateway->database, &now, admission_end(gateway->settings), &err)) {
        log_failure(&err, "cannot extend a user's admission");
    }
    return NULL;
}

static const char *find_reason_to_lapse(Gateway *gateway, IdentityProvider *provider,
                                        const DueAccount *account) {
    if (!account->has_tokens || !gateway->keys.count) {
        bool fits = allow_list_admits(&gateway->providers.allowed, &account->stored);
        return fits || !account->has_claims ? NULL : "it is no longer on the allow-list";
    }
    /* A provider may refuse a token for a moment after issuing it, so only a second no counts. */
    if (!ask_provider(gateway, provider, account) ||
        !fiber_sleep(pause_ms(gateway->settings), IGNORE_ERROR)) {
        return NULL;
    }
    return ask_provider(gateway, provider, account);
}

/* It takes only so many, so that a slow provider cannot keep the others from their turn. */
static bool check_due(Gateway *gateway, IdentityProvider *provider, Error *err) {
    for (int i = 0; i < ACCOUNTS_A_TURN; i++) {
        SCOPED(Arena) arena = {0};
        DueAccount account;
        if (!identity_claim_due(gateway->database, provider->id, provider->issuer,
                                gateway->settings->admission_check_s, &arena, &account, err)) {
            return false;
        }
        if (!account.user) {
            return true;
        }
        const char *reason = find_reason_to_lapse(gateway, provider, &account);
        if (reason && !identity_lapse(gateway->database, &account.stored, reason, err)) {
            return false;
        }
    }
    return true;
}

void admission_check_accounts(void *arg) {
    Gateway *gateway = arg;
    while (fiber_sleep(pause_ms(gateway->settings), IGNORE_ERROR)) {
        EACH (provider, gateway->providers.configured) {
            Error err;
            if (!check_due(gateway, provider, &err)) {
                log_failure(&err, "cannot hold accounts against the allow-list");
            }
        }
    }
}
