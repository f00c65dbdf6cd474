#include "services/gateway/watch/ui_stream.h"

#include "proto/messages/model_jobs.h"

#include <inttypes.h>

/* The reasoning or the text of the reply under way. */
typedef struct {
    const char *kind;
    int64_t id; /* It is 0 until it has begun. */
    Buf sent;
} Prose;

typedef struct {
    StreamFormat format;
    char *session;
    char *run;
    bool started;
    bool in_step;
    bool step_spoke; /* The next reply therefore begins another step. */
    int64_t last_id;
    Prose reasoning;
    Prose text;
    json_t *calls; /* These have begun, and are keyed by their ids. */
    Buf *out;
} UiStream;

static void emit(UiStream *ui, json_t *stolen) {
    OWNED(json_t) chunk = stolen;
    buf_add(ui->out, S("data: "));
    json_write(ui->out, chunk);
    buf_add(ui->out, S("\n\n"));
}

static void emit_prose(UiStream *ui, const Prose *prose, const char *what, json_t *delta) {
    emit(ui, json_pack("{s:s+ so so*}", "type", prose->kind, what, "id",
                       json_sprintf("%" PRId64, prose->id), "delta", delta));
}

static void end_step(UiStream *ui) {
    if (ui->in_step) {
        emit(ui, json_pack("{ss}", "type", "finish-step"));
    }
    ui->in_step = ui->step_spoke = false;
}

static void begin_reply(UiStream *ui) {
    if (ui->step_spoke) {
        end_step(ui);
    }
    if (!ui->in_step) {
        emit(ui, json_pack("{ss}", "type", "start-step"));
    }
    ui->in_step = true;
}

static void extend(UiStream *ui, Prose *prose, Slice more) {
    if (more.len && !prose->id) {
        prose->id = ++ui->last_id;
        emit_prose(ui, prose, "-start", NULL);
    }
    if (more.len) {
        emit_prose(ui, prose, "-delta", json_text(more));
        buf_add(&prose->sent, more);
    }
}

static void end_prose(UiStream *ui, Prose *prose) {
    if (prose->id) {
        emit_prose(ui, prose, "-end", NULL);
    }
    prose->id = 0;
    buf_clear(&prose->sent);
}

/* After a gap nothing more is streamed, and the rest comes with the whole reply. */
static void on_delta(UiStream *ui, json_t *data) {
    Prose *prose = text_equal(json_text_at(data, "part"), "text") ? &ui->text : &ui->reasoning;
    if (text_equal(json_text_at(data, "part"), prose->kind) && json_at(data, "offset") &&
        json_int_at(data, "offset") == (int64_t)prose->sent.len) {
        begin_reply(ui);
        extend(ui, prose, json_slice_at(data, "text"));
    }
}

static void complete(UiStream *ui, Prose *prose, const json_t *data) {
    Slice whole = json_slice_at(data, prose->kind);
    if (!slice_take_prefix(&whole, buf_slice(&prose->sent))) {
        end_prose(ui, prose);
    }
    extend(ui, prose, whole);
    end_prose(ui, prose);
}

static void on_reply(UiStream *ui, json_t *data) {
    begin_reply(ui);
    complete(ui, &ui->reasoning, data);
    complete(ui, &ui->text, data);
    ui->step_spoke = true;
}

/* The protocol cannot take text back, so the next attempt is a part of its own. */
static void on_retry(UiStream *ui, json_t *data) {
    if (text_equal(json_text_at(data, "kind"), JOB_MODEL_CALL.kind)) {
        end_prose(ui, &ui->reasoning);
        end_prose(ui, &ui->text);
    }
}

static void on_call(UiStream *ui, json_t *data) {
    json_t *arguments = json_at(data, "arguments");
    json_object_set_new(ui->calls, json_text_at(data, "call_id"), json_true());
    emit(ui,
         json_pack("{ss ss ss so sb}", "type", "tool-input-available", "toolCallId",
                   json_text_at(data, "call_id"), "toolName", json_text_at(data, "tool"), "input",
                   arguments ? json_incref(arguments) : json_object(), "dynamic", true));
}

static void on_result(UiStream *ui, json_t *data) {
    const char *id = json_text_at(data, "call_id");
    bool failed = json_is_true(json_at(data, "is_error"));
    if (!json_object_get(ui->calls, id)) {
        on_call(ui, data); /* It was refused before it began. */
    }
    json_object_del(ui->calls, id);
    emit(ui,
         json_pack("{ss ss so sb}", "type", failed ? "tool-output-error" : "tool-output-available",
                   "toolCallId", id, failed ? "errorText" : "output",
                   json_text(json_slice_at(data, "output")), "dynamic", true));
}

static void on_end(UiStream *ui, json_t *data) {
    const char *status = json_text_at(data, "status");
    bool failed = text_equal(status, "failed");
    end_prose(ui, &ui->reasoning);
    end_prose(ui, &ui->text);
    end_step(ui);
    if (failed) {
        emit(ui, json_pack("{ss so}", "type", "error", "errorText",
                           json_text(json_slice_at(data, "error.message"))));
    }
    emit(ui, text_equal(status, "cancelled")
                 ? json_pack("{ss}", "type", "abort")
                 : json_pack("{ss ss s{ss sO*}}", "type", "finish", "finishReason",
                             failed ? "error" : "stop", "messageMetadata", "status", status,
                             "pull_requests", json_at(data, "result.pull_requests")));
    buf_add(ui->out, S("data: [DONE]\n\n"));
}

static const struct {
    const char *type;
    void (*show)(UiStream *ui, json_t *data);
    const char *part; /* With this, it is passed on as data, even from a subagent. */
} EVENTS[] = {
    {"message.delta", on_delta},
    {"message.assistant", on_reply},
    {"attempt.picked", on_reply},
    {"step.retrying", on_retry, "data-retry"},
    {"tool.started", on_call},
    {"tool.finished", on_result},
    {"run.finished", on_end},
    {"todos.updated", .part = "data-todos"},
    {"question.asked", .part = "data-question"},
    {"check.finished", .part = "data-check"},
    {"evidence.gathered", .part = "data-evidence"},
    {"review.finished", .part = "data-review"},
    {"pull_request.opened", .part = "data-pull-request"},
};

static bool show(StreamFormat *format, const LiveEvent *live, Buf *out) {
    UiStream *ui = (UiStream *)format;
    OWNED(json_t) event = json_parse(live->json, IGNORE_ERROR);
    Slice below = json_slice_at(event, "run_id");
    if (!slice_is(slice_split(&below, '-'), ui->run)) {
        return true;
    }
    ui->out = out;
    if (!ui->started) {
        emit(ui, json_pack("{ss ss s{ss ss}}", "type", "start", "messageId", ui->run,
                           "messageMetadata", "session_id", ui->session, "run_id", ui->run));
    }
    ui->started = true;
    for (size_t i = 0; i < COUNT_OF(EVENTS); i++) {
        if (!text_equal(live->type, EVENTS[i].type)) {
            continue;
        }
        if (EVENTS[i].show && !below.len) {
            EVENTS[i].show(ui, json_at(event, "data"));
        }
        if (EVENTS[i].part) {
            emit(ui, json_pack("{ss sO}", "type", EVENTS[i].part, "data", json_at(event, "data")));
        }
    }
    return below.len || !text_equal(live->type, "run.finished");
}

static void release(StreamFormat *format) {
    UiStream *ui = (UiStream *)format;
    free(ui->session);
    free(ui->run);
    buf_free(&ui->reasoning.sent);
    buf_free(&ui->text.sent);
    json_decref(ui->calls);
    free(ui);
}

StreamFormat *ui_stream_new(const char *session, const char *run) {
    UiStream *ui = NEW(UiStream);
    *ui = (UiStream){{show, release},  mem_strdup(session),
                     mem_strdup(run),  .reasoning = {"reasoning"},
                     .text = {"text"}, .calls = json_object()};
    return &ui->format;
}
