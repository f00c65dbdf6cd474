#include "services/gateway/triggers/webhooks.h"

#include "common/base/log.h"
#include "common/io/fault.h"
#include "services/gateway/app/redaction.h"
#include "services/gateway/store/connections.h"
#include "services/gateway/store/snapshots.h"
#include "services/gateway/triggers/connectors/linear/events.h"
#include "services/gateway/triggers/connectors/list.h"
#include "services/gateway/triggers/connectors/requests.h"
#include "services/gateway/triggers/connectors/slack/events.h"
#include "services/gateway/triggers/forge.h"
#include "services/gateway/triggers/sources/gitea.h"
#include "services/gateway/triggers/sources/github.h"
#include "services/gateway/triggers/sources/gitlab.h"
#include "services/gateway/triggers/upkeep.h"

/* This finds what another gateway has left, and what had to wait. */
#define LOOK_EVERY_MS (2 * SECOND_MS)
#define PRUNE_EVERY_MS HOUR_MS
#define AT_ONCE_MAX 8
/* The wait doubles each time, to about six hours in all. */
#define FIRST_RETRY_MS (5 * SECOND_MS)
#define FAILURES_MAX 12

static const Source SOURCES[] = {
    {SOURCE_SLACK, &SLACK_WEBHOOKS, connector_act},
    {SOURCE_LINEAR, &LINEAR_WEBHOOKS, connector_act},
    {SOURCE_GITHUB, &GITHUB_WEBHOOKS, forge_act},
    {SOURCE_GITEA, &GITEA_WEBHOOKS, forge_act},
    {SOURCE_GITLAB, &GITLAB_WEBHOOKS, forge_act},
};

const Source *source_find(const char *name) {
    for (const Source *source = SOURCES; source < SOURCES + COUNT_OF(SOURCES); source++) {
        if (text_equal(source->name, name)) {
            return source;
        }
    }
    return NULL;
}

bool source_check_set_up(const Source *source, const Settings *settings, Error *err) {
    const char *missing = source->reader->missing_setting(settings);
    if (missing) {
        return fail(err, ERR_UNAUTHORIZED, "this Outboard has no %s", missing);
    }
    return true;
}

const char *source_first_set_up(const Settings *settings) {
    for (const Source *source = SOURCES; source < SOURCES + COUNT_OF(SOURCES); source++) {
        if (!connector_find(source->name) && !source->reader->missing_setting(settings)) {
            return source->name;
        }
    }
    return NULL;
}

/*
 * The secrets are those of the session that it would continue, or else of one that it would make.
 */
static bool redact_trigger(Context *ctx, Trigger *trigger) {
    ThreadSession linked;
    if (!thread_select(ctx->db, trigger->thread, &linked)) {
        return false;
    }
    SecretScope scope = secret_scope(linked.session, STRINGS(trigger->repo), ctx->arena);
    return redact_string(ctx, scope, &trigger->title, NULL) &&
           redact_string(ctx, scope, &trigger->description, NULL) &&
           redact_string(ctx, scope, &trigger->text, NULL);
}

bool webhook_receive(Context *ctx, const Source *source, const HttpHeaders *headers, Slice body,
                     WebhookReceipt *out) {
    const Settings *settings = ctx->gateway->settings;
    Webhook webhook = {headers, body};
    Trigger trigger;
    *out = (WebhookReceipt){0};
    if (!source_check_set_up(source, settings, ctx->err) ||
        !source->reader->verify(&webhook, settings, ctx->err)) {
        return false;
    }
    return source->reader->read(&webhook, settings, ctx->arena, &trigger, ctx->err) &&
           webhook_accept(ctx, source, &trigger, body, out);
}

bool webhook_accept(Context *ctx, const Source *source, Trigger *trigger, Slice bytes,
                    WebhookReceipt *out) {
    const Connector *connector = connector_find(source->name);
    if (connector) {
        connector_state(ctx->gateway, connector)->heard = true;
    } else {
        ctx->gateway->webhook_verified = true;
    }
    out->challenge = trigger->challenge;
    if (trigger->repo_id && !forge_note_name(ctx, trigger)) {
        return false;
    }
    if (!trigger->kind) {
        return true;
    }
    if (text_equal(trigger->kind, TRIGGER_PUSHED)) {
        return upkeep_note_push(ctx, trigger) &&
               prebuilds_make_due(ctx->db, trigger->repo, &out->prebuilds_refreshed);
    }
    bool admitted = false;
    if (!(connector ? connector_admits : upkeep_admits)(ctx, trigger, &admitted)) {
        return false;
    }
    if (!admitted) {
        return true;
    }
    /* A signature need not cover the delivery's id, so a repeat is also known by what it says. */
    return redact_trigger(ctx, trigger) && trigger_store(ctx, trigger, bytes, &out->stored);
}

typedef struct {
    Gateway *gateway;
    size_t *busy;
    Arena arena;
    ClaimedDelivery claimed;
} DeliveryJob;

static bool settle(Context *ctx, const ClaimedDelivery *claimed) {
    Error *err = ctx->err;
    WebhookDelivery delivery = {ctx, *claimed};
    const ThreadRef *thread = &delivery.trigger.thread;
    if (!trigger_decode(claimed->bodies, ctx->arena, &delivery.trigger, err)) {
        return false;
    }
    const Source *source = source_find(thread->source);
    if (!source) {
        return fail(err, ERR_UNSUPPORTED, "a webhook of %s needs a newer gateway", thread->source);
    }
    const char *label = *thread->key ? arena_printf(ctx->arena, "%s#%s", thread->place, thread->key)
                                     : arena_printf(ctx->arena, "%s%s", thread->place,
                                                    thread_reference(*thread, ctx->arena));
    FAULT_POINT("before-effect", "webhook");
    if (!source->act(&delivery)) {
        if (error_is(err, ERR_STILL_ASKING) || fiber_cancelled()) {
            return true;
        }
        log_warn("cannot act on the webhook for %s: %s", label, err->message);
        if (claimed->failures < FAILURES_MAX && !error_is(err, ERR_INVALID)) {
            return delivery_postpone(
                ctx->db, claimed,
                max_int(FIRST_RETRY_MS << claimed->failures, err->retry_after_ms));
        }
        delivery.outcome = arena_printf(ctx->arena, "given up: %s", err->code);
    }
    FAULT_POINT("after-effect", "webhook");
    log_info("the webhook for %s: %s", label, delivery.outcome);
    return delivery_finish(ctx->db, claimed->id, delivery.outcome, delivery.run);
}

static void run_job(void *arg) {
    DeliveryJob *job = arg;
    Context ctx = context_of(job->gateway, &job->arena, (Caller){0});
    if (!settle(&ctx, &job->claimed)) {
        log_failure(ctx.err, "cannot record what became of a webhook");
    }
    log_scope = (LogScope){0};
    --*job->busy;
    dispatcher_wake(job->gateway);
    arena_free(&job->arena);
    free(job);
}

static bool take_one(Gateway *gateway, FiberGroup *workers, size_t *busy) {
    DeliveryJob job = {gateway, busy};
    Error err;
    bool asked = delivery_claim(db_of(gateway->database, &job.arena, &err), &job.claimed);
    if (!asked) {
        log_failure(&err, "cannot look for webhooks");
    }
    if (!asked || !job.claimed.id) {
        arena_free(&job.arena);
        return false;
    }
    DeliveryJob *kept = NEW(DeliveryJob);
    *kept = job;
    ++*busy;
    group_spawn(workers, run_job, kept);
    return true;
}

void dispatcher_run(void *arg) {
    Gateway *gateway = arg;
    FiberGroup workers = {0};
    size_t busy = 0;
    Deadline pruning = deadline_in(MINUTE_MS);
    bool is_needed = source_first_set_up(gateway->settings) || connectors_any(gateway->settings);
    while (is_needed && !fiber_cancelled()) {
        gateway->deliveries_owed = false;
        while (busy < AT_ONCE_MAX && take_one(gateway, &workers, &busy)) {
        }
        if (deadline_left_ms(pruning) == 0) {
            SCOPED(Arena) arena = {0};
            deliveries_prune(db_of(gateway->database, &arena, IGNORE_ERROR));
            held_requests_prune(db_of(gateway->database, &arena, IGNORE_ERROR));
            pruning = deadline_in(PRUNE_EVERY_MS);
        }
        if (!gateway->deliveries_owed) {
            cond_wait(&gateway->delivery_news, deadline_in(LOOK_EVERY_MS), IGNORE_ERROR);
        }
    }
    group_stop(&workers);
}
