#include "services/gateway/triggers/delivery.h"

#include "services/gateway/app/redaction.h"
#include "services/gateway/app/runs.h"
#include "services/shared/repo.h"

#define TITLE_MAX_BYTES 100

void dispatcher_wake(Gateway *gateway) {
    gateway->deliveries_owed = true;
    cond_wake_all(&gateway->delivery_news);
}

bool trigger_store(Context *ctx, const Trigger *trigger, Slice bytes, bool *fresh) {
    NewDelivery delivery = {trigger->occasion ? slice_of(trigger->occasion) : bytes,
                            trigger->given_id, trigger->thread, trigger->batch,
                            wire_encode_in(ctx->arena, &WIRE_TRIGGER, trigger)};
    if (!delivery_insert(ctx->db, &delivery, fresh)) {
        return false;
    }
    dispatcher_wake(ctx->gateway);
    return true;
}

bool delivery_conclude(WebhookDelivery *delivery, const char *outcome) {
    delivery->outcome = outcome;
    return true;
}

Creation delivery_creation(const WebhookDelivery *delivery, const char *prefix, const char *purpose,
                           const char *user) {
    Arena *arena = delivery->ctx->arena;
    Digest seed = sha256(slice_of(arena_printf(arena, "%s %s", delivery->stored.id, purpose)));
    return (Creation){id_make(arena, prefix, seed), user, seed};
}

bool delivery_find_user(WebhookDelivery *delivery) {
    Context *ctx = delivery->ctx;
    const Trigger *trigger = &delivery->trigger;
    /* Each GitLab numbers its accounts from 1, so those of a former server are other people's. */
    const char *server = text_equal(trigger->thread.source, SOURCE_GITLAB)
                             ? ctx->gateway->settings->forges[FORGE_GITLAB].url
                             : "";
    return sender_user_select(ctx->db, trigger->thread.source, server, trigger->account,
                              &ctx->caller.user);
}

bool delivery_find_caller(WebhookDelivery *delivery) {
    Context *ctx = delivery->ctx;
    if (!delivery_find_user(delivery)) {
        return false;
    }
    if (!ctx->caller.user) {
        return delivery_conclude(delivery,
                                 "the sender's user is disabled, has lapsed or is a viewer");
    }
    if (!repo_may_publish(delivery->trigger.repo, ctx->gateway->settings, IGNORE_ERROR)) {
        return delivery_conclude(delivery, "not in OUTBOARD_PUBLISH_REPOS");
    }
    return thread_select(ctx->db, delivery->trigger.thread, &delivery->linked);
}

static Creation own_session(const WebhookDelivery *delivery) {
    return delivery_creation(delivery, "ses", "session", delivery->ctx->caller.user);
}

bool delivery_open_aside(WebhookDelivery *delivery, SessionOptions options) {
    Context *ctx = delivery->ctx;
    const Trigger *trigger = &delivery->trigger;
    /* The title is redacted before it is cut to length, which could leave half a secret. */
    Slice title = slice_of(trigger->title);
    if (!redact_text(ctx, secret_scope(NULL, STRINGS(trigger->repo), ctx->arena), &title, NULL)) {
        return false;
    }
    options.settings.title = arena_text(ctx->arena, utf8_head_of_words(title, TITLE_MAX_BYTES));
    Creation own = own_session(delivery);
    Creation task = delivery_creation(delivery, "run", "task", ctx->caller.user);
    delivery->linked.session = own.id;
    return run_check_room(ctx, &task) && session_create(ctx, &own, &options);
}

bool delivery_open_session(WebhookDelivery *delivery, SessionOptions options, bool afresh,
                           bool *is_own) {
    const Trigger *trigger = &delivery->trigger;
    if (delivery->linked.session && !afresh) {
        *is_own = text_equal(delivery->linked.session, own_session(delivery).id);
        return true;
    }
    *is_own = true;
    return delivery_open_aside(delivery, options) &&
           thread_insert(delivery->ctx->db, trigger->thread, delivery->linked.session,
                         trigger->on_pull ? THREAD_THEIRS : THREAD_ISSUE);
}

bool delivery_start_task(WebhookDelivery *delivery, ForgeTask task) {
    Context *ctx = delivery->ctx;
    SecretScope scope = {delivery->linked.session};
    Creation run = delivery_creation(delivery, "run", "task", ctx->caller.user);
    task.thread = delivery->trigger.thread;
    task.by = ctx->caller.user;
    if (!redact_text(ctx, scope, &task.prompt, NULL) ||
        !redact_text(ctx, scope, &task.asked, NULL) ||
        !run_start(ctx, &run,
                   &(NewRun){scope.session, WORKFLOW_FORGE_TASK, &WIRE_FORGE_TASK, &task})) {
        return false;
    }
    delivery->run = run.id;
    return delivery_conclude(delivery, "started");
}

bool delivery_set_closed(WebhookDelivery *delivery, bool closed) {
    Context *ctx = delivery->ctx;
    Strings finished = {0};
    /* WEBHOOK_USER archives them, and finding the sender's user sees to it that that one exists. */
    if (!delivery_find_user(delivery) ||
        !thread_set_closed(ctx->db, delivery->trigger.thread, closed, &finished)) {
        return false;
    }
    EACH (session, finished) {
        Creation run = delivery_creation(delivery, "run", *session, WEBHOOK_USER);
        if (!run_start(ctx, &run, &(NewRun){*session, WORKFLOW_ARCHIVE, .archives = true})) {
            return false;
        }
        delivery->run = run.id;
    }
    return delivery_conclude(delivery, finished.count ? "archived" : "noted");
}
