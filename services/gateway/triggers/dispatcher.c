#include "services/gateway/triggers/dispatcher.h"

#include "common/base/log.h"
#include "common/io/fault.h"
#include "services/gateway/triggers/forge.h"

#include <inttypes.h>

/* For what another gateway has left, or what had to wait. */
#define LOOK_EVERY_MS (2 * SECOND_MS)
#define PRUNE_EVERY_MS HOUR_MS
#define AT_ONCE_MAX 8
/* The wait doubles each time, to about six hours in all. */
#define FIRST_RETRY_MS (5 * SECOND_MS)
#define FAILURES_MAX 12

typedef struct {
    Gateway *gateway;
    size_t *busy;
    Arena arena;
    ForgeDelivery delivery;
} DeliveryJob;

void dispatcher_wake(Gateway *gateway) {
    gateway->deliveries_owed = true;
    cond_wake_all(&gateway->delivery_news);
}

static bool settle(DeliveryJob *work, Error *err) {
    PgPool *database = work->gateway->database;
    const ForgeDelivery *delivery = &work->delivery;
    const Trigger *trigger = &delivery->trigger;
    Acted acted = {0};
    FAULT_POINT("before-effect", "webhook");
    if (!trigger_act(work->gateway, delivery, &work->arena, &acted, err)) {
        if (error_is(err, ERR_STILL_ASKING) || fiber_cancelled()) {
            return true;
        }
        log_warn("cannot act on the webhook for %s#%" PRId64 ": %s", trigger->repo, trigger->number,
                 err->message);
        if (delivery->failures < FAILURES_MAX && !error_is(err, ERR_INVALID)) {
            return delivery_postpone(database, delivery, FIRST_RETRY_MS << delivery->failures, err);
        }
        acted.outcome = arena_printf(&work->arena, "given up: %s", err->code);
    }
    FAULT_POINT("after-effect", "webhook");
    log_info("the webhook for %s#%" PRId64 ": %s", trigger->repo, trigger->number, acted.outcome);
    return delivery_finish(database, delivery->id, acted.outcome, acted.run, err);
}

static void work_off(void *arg) {
    DeliveryJob *work = arg;
    Error err;
    if (!settle(work, &err)) {
        log_failure(&err, "cannot record what became of a webhook");
    }
    --*work->busy;
    dispatcher_wake(work->gateway);
    arena_free(&work->arena);
    free(work);
}

static bool take_one(Gateway *gateway, FiberGroup *workers, size_t *busy) {
    DeliveryJob work = {gateway, busy};
    Error err;
    bool asked = delivery_claim(gateway->database, &work.arena, &work.delivery, &err);
    if (!asked) {
        log_failure(&err, "cannot look for webhooks");
    }
    if (!asked || !work.delivery.id) {
        arena_free(&work.arena);
        return false;
    }
    DeliveryJob *kept = NEW(DeliveryJob);
    *kept = work;
    ++*busy;
    group_spawn(workers, work_off, kept);
    return true;
}

void dispatcher_run(void *arg) {
    Gateway *gateway = arg;
    const Settings *settings = gateway->settings;
    FiberGroup workers = {0};
    size_t busy = 0;
    Deadline pruning = deadline_in(MINUTE_MS);
    while (!fiber_cancelled() &&
           (*settings->github_webhook_secret || *settings->gitea_webhook_secret)) {
        gateway->deliveries_owed = false;
        while (busy < AT_ONCE_MAX && take_one(gateway, &workers, &busy)) {
        }
        if (deadline_left_ms(pruning) == 0) {
            deliveries_prune(gateway->database, IGNORE_ERROR);
            pruning = deadline_in(PRUNE_EVERY_MS);
        }
        if (!gateway->deliveries_owed) {
            cond_wait(&gateway->delivery_news, deadline_in(LOOK_EVERY_MS), IGNORE_ERROR);
        }
    }
    group_stop(&workers);
}
