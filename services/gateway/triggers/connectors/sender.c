#include "services/gateway/triggers/connectors/sender.h"

#include "common/base/log.h"
#include "services/gateway/app/answers.h"
#include "services/gateway/store/reports.h"
#include "services/gateway/triggers/connectors/list.h"

#define JOINED_MAX_BYTES (64 * KIB)

static bool find_turn(const Sender *sender, Post *note) {
    Context *ctx = sender->ctx;
    ThreadSession linked;
    OpenQuestions open = {0};
    if (!thread_select(ctx->db, note->thread, &linked) ||
        !report_is_open(ctx->db, linked.session, note->thread, &note->turn_runs) ||
        (note->turn_runs && !session_select_questions(ctx, linked.session, &open))) {
        return false;
    }
    note->turn_waits = open.count > 0;
    return true;
}

bool sender_show(const Sender *sender, Post note) {
    Context *ctx = sender->ctx;
    const Trigger *trigger = sender->trigger;
    note.thread = trigger->thread;
    note.id = arena_printf(ctx->arena, "%s %s", sender->delivery->stored.id, note.headline);
    note.reader = sender->account.id;
    note.at_top = text_equal(trigger->message, trigger->thread.key);
    if (!find_turn(sender, &note)) {
        return false;
    }
    if (sender->connector->post(connector_call(ctx, sender->connector), &note)) {
        return true;
    }
    if (ctx->err->transient || fiber_cancelled()) {
        return false;
    }
    log_failure(ctx->err, "cannot reply to a request");
    return true;
}

bool sender_tell(const Sender *sender, const char *outcome, const char *headline) {
    return sender_show(sender, (Post){.headline = headline}) &&
           delivery_conclude(sender->delivery, outcome);
}

bool sender_hold(const Sender *sender) {
    Context *ctx = sender->ctx;
    HeldRequest request = {sender->delivery->stored.id,
                           wire_encode_in(ctx->arena, &WIRE_TRIGGER, sender->trigger)};
    return held_request_put(ctx->db, sender->account, sender->trigger->thread, request);
}

bool sender_join_held(const Sender *sender) {
    Context *ctx = sender->ctx;
    Trigger *trigger = &sender->delivery->trigger;
    Trigger held;
    if (!sender->held.delivery) {
        return true;
    }
    if (!trigger_decode(SLICES(sender->held.body), ctx->arena, &held, ctx->err)) {
        return false;
    }
    Slice both = slice_of(arena_printf(ctx->arena, "%s\n\n%s", held.text, trigger->text));
    bool is_same = text_equal(held.message, trigger->message);
    /* Whatever a stranger sends, what is kept for them does not grow without end. */
    if (is_same || both.len <= JOINED_MAX_BYTES) {
        trigger->text = is_same ? held.text : arena_text(ctx->arena, slice_trim(both));
    }
    trigger->description = *held.description ? held.description : trigger->description;
    return true;
}

bool sender_drop_held(const Sender *sender) {
    return !sender->held.delivery ||
           held_request_delete(sender->ctx->db, sender->account, sender->held.delivery);
}

bool sender_resume(const Sender *sender, HeldRequest held, const char *repo) {
    Context *ctx = sender->ctx;
    Trigger request;
    if (!trigger_decode(SLICES(held.body), ctx->arena, &request, ctx->err)) {
        return false;
    }
    request.repo = repo ? repo : request.repo;
    request.batch = NULL;
    request.occasion = arena_printf(ctx->arena, "resume %s", held.delivery);
    return trigger_store(ctx, &request, S(""), &(bool){0}) &&
           held_request_delete(ctx->db, sender->account, held.delivery);
}
