#include "services/scheduler/models/caller.h"

#include "common/http/sse.h"
#include "common/metrics/metrics.h"
#include "proto/live.h"
#include "services/scheduler/models/redact.h"
#include "services/scheduler/models/refusal.h"
#include "services/scheduler/models/scripted/scripted.h"
#include "services/scheduler/store/payer.h"

#include <inttypes.h>

#define CALL_MS HOUR_MS
/* Reasoning models, and small machines reading a long prompt, are silent for minutes. */
#define SILENCE_MS (10 * MINUTE_MS)
#define STREAM_EVENTS_MAX 4000000

typedef struct {
    const Dialect *dialect;
    ReplyDraft *reply;
} Listener;

/* Publishes a reply as it comes, without secrets. */
typedef struct {
    const Job *job;
    const Scrubber *redactor;
    const char *block_type;
    Buf held;
    int64_t sent_bytes[2]; /* of text, and of reasoning */
} Announcer;

static void announcer_free(Announcer *announcer) {
    buf_free(&announcer->held);
}
DEFINE_SCOPED(Announcer, announcer_free)

/* What is held back when a block ends is dropped: the stored message has it. */
static void publish_delta(void *arg, const char *block_type, Slice piece) {
    Announcer *announcer = arg;
    const ModelCaller *caller = announcer->job->service;
    SCOPED(Buf) text = {0};
    if (!text_equal(block_type, announcer->block_type)) {
        buf_clear(&announcer->held);
    }
    announcer->block_type = block_type;
    scrub_piece(announcer->redactor, &announcer->held, &text, piece);
    if (text.len) {
        int64_t *sent = &announcer->sent_bytes[!text_equal(block_type, BLOCK_TEXT)];
        live_delta(caller->queue->redis, &announcer->job->envelope, "message.delta",
                   json_pack("{ss so sI}", "part", block_type, "text", json_text(buf_slice(&text)),
                             "offset", *sent));
        *sent += (int64_t)text.len;
    }
}

static bool on_event(void *arg, const SseEvent *event, Error *err) {
    Listener *listener = arg;
    if (listener->reply->events > STREAM_EVENTS_MAX) {
        return fail(err, ERR_MODEL, "the model's stream does not end");
    }
    return listener->reply->complete || slice_trim(event->data).len == 0 ||
           listener->dialect->take_event(listener->reply, event->data, err);
}

static bool write_body(Job *job, const ModelRequest *request, const Keyring *keyring,
                       const Model *model, Buf *body, Error *err) {
    ModelCaller *caller = job->service;
    RequestOptions options = {model->id, .max_output_tokens = model->max_output_tokens};
    if (request->aside.count == 0) {
        Telling telling = {caller->database, job->envelope.session, request, keyring, model,
                           caller->blobs};
        return transcript_write_request(&caller->transcripts, &telling, options, body, err);
    }
    SCOPED(Transcript) transcript = {0};
    EACH (message, request->aside) {
        message_redact(keyring->redactor, &job->arena, message);
        model->dialect->append(&transcript, message);
    }
    model->dialect->write_request(body, &transcript, &options);
    return true;
}

static bool stream(Job *job, const Model *model, Buf *body, ReplyDraft *reply, Error *err) {
    ModelCaller *caller = job->service;
    Listener listener = {model->dialect, reply};
    SCOPED(SseParser) parser = {.handler = on_event, .arg = &listener};
    HttpCall call = {
        .method = "POST",
        .url = model->endpoint.chat_url,
        .headers = STRINGS("Content-Type: application/json", "Accept: text/event-stream"),
        .body = buf_slice(body),
        .spent = body,
        .timeout_ms = CALL_MS,
        .silence_ms = SILENCE_MS,
        .sink = sse_feed,
        .sink_arg = &parser,
    };
    strings_extend(&job->arena, &call.headers, model->endpoint.headers);
    SCOPED(HttpReply) answer = {0};
    if (!http_call(caller->http, &call, &answer, err)) {
        return reply->complete || refusal_explain_silence(model, &job->arena, err);
    }
    if (!http_reply_ok(&answer)) {
        refusal_from_reply(model, &answer, err);
        return false;
    }
    reply->complete = reply->complete || (reply->stopped && model->endpoint.omits_done);
    const char *type = http_header(&answer.headers, "Content-Type");
    return reply->events || reply->complete || slice_contains(slice_of(type), S("event-stream")) ||
           fail(err, ERR_MODEL, "the server answered with \"%s\" instead of a stream; check %s",
                type, model->endpoint.url_variable);
}

static void count_tokens(const Usage *usage) {
    static Metric tokens = {METRIC_COUNTER, "outboard_model_tokens_total",
                            "Tokens, as the models' providers report them.", .labels = {"kind"}};
    metric_add(&tokens, LABELS("input"), (double)usage->input_tokens);
    metric_add(&tokens, LABELS("output"), (double)usage->output_tokens);
    metric_add(&tokens, LABELS("cache_read"), (double)usage->cache_read_tokens);
    metric_add(&tokens, LABELS("cache_write"), (double)usage->cache_write_tokens);
}

/* One request, which may go to more than one model. */
typedef struct {
    Job *job;
    const Keyring *keyring;
    const ModelRequest *request;
    Payer payer;
    bool provider_down; /* and watchers have seen nothing of a reply */
} Asking;

static bool finish(const Asking *asking, const ReplyDraft *reply, ModelReply *out, Error *err) {
    Arena *arena = &asking->job->arena;
    const char *id_prefix = arena_printf(arena, "call_%" PRId64, asking->request->head);
    if (!reply_finish(reply, id_prefix, arena, out, err)) {
        return false;
    }
    message_redact(asking->keyring->redactor, arena, &out->message);
    return true;
}

static bool ask_script(const Asking *asking, ModelReply *out, Error *err) {
    const ModelCaller *caller = asking->job->service;
    const ModelRequest *request = asking->request;
    SCOPED(Announcer) announcer = {asking->job, asking->keyring->redactor};
    SCOPED(ReplyDraft) reply = {request->aside.count ? NULL : publish_delta, &announcer};
    if (!scripted_reply(caller->database, asking->job->envelope.session, request, &reply, err) ||
        !finish(asking, &reply, out, err)) {
        return false;
    }
    out->model = SCRIPTED_MODEL;
    return true;
}

static bool calls_tools(const Message *message) {
    bool calls = false;
    EACH (block, message->blocks) {
        calls |= text_equal(block->type, BLOCK_TOOL_CALL);
    }
    return calls;
}

static bool ask(Asking *asking, const Model *model, ModelReply *out, Error *err) {
    Job *job = asking->job;
    ModelCaller *caller = job->service;
    const ModelRequest *request = asking->request;
    SCOPED(Announcer) announcer = {job, asking->keyring->redactor};
    SCOPED(ReplyDraft) reply = {request->aside.count ? NULL : publish_delta, &announcer};
    SCOPED(Buf) body = {0};
    if (!write_body(job, request, asking->keyring, model, &body, err)) {
        return false;
    }
    int64_t began_ms = clock_monotonic_ms();
    bool streamed = stream(job, model, &body, &reply, err);
    usage_settle(&reply.usage, &model->price); /* a reply that broke off is paid for too */
    count_tokens(&reply.usage);
    bool answered = streamed && finish(asking, &reply, out, err);
    Spending spending = {
        .session = job->envelope.session,
        .payer = asking->payer.id,
        .model = model->name,
        .purpose = request->purpose,
        .usage = reply.usage,
        .elapsed_ms = clock_monotonic_ms() - began_ms,
        .error_code = answered ? NULL : err->code,
    };
    meter_note(&caller->meter, &spending);
    /* Nothing need wait for the record if the turn goes on, and no budget depends on it. */
    if (!answered || !calls_tools(&out->message) || asking->payer.has_budget) {
        meter_flush(&caller->meter);
    }
    if (!answered) {
        refusal_scrub(model, err);
        err->counted |= reply.bytes > 0; /* It was paid for, and watchers have seen part of it. */
        asking->provider_down = err->transient && reply.bytes == 0 && !fiber_cancelled();
        return false;
    }
    out->model = model->name;
    out->message.model = model->name;
    out->message.dialect = model->dialect->name;
    return true;
}

/* If this fails too, `err` stays that of the first model, which is then tried again. */
static bool ask_fallback(Asking *asking, const Model *down, ModelReply *out, Error *err) {
    const ModelCaller *caller = asking->job->service;
    Arena *arena = &asking->job->arena;
    Model model;
    Error second;
    if (model_resolve(down->fallback, caller->settings, arena, &model, &second) &&
        ask(asking, &model, out, &second)) {
        out->instead_of = down->name;
        out->why = arena_text(arena, slice_of(err->message));
        return true;
    }
    if (error_is(&second, ERR_CONTEXT_OVERFLOW)) {
        *err = second;
        return false;
    }
    err->counted |= second.counted;
    return error_wrap(err, "its fallback %s failed too (%s)", down->fallback, second.code);
}

bool model_ask(Job *job, const Keyring *keyring, const ModelRequest *request, ModelReply *result,
               Error *err) {
    const ModelCaller *caller = job->service;
    Asking asking = {job, keyring, request};
    if (text_equal(*request->model ? request->model : caller->settings->model, SCRIPTED_MODEL)) {
        return ask_script(&asking, result, err);
    }
    Model model;
    if (!model_resolve(request->model, caller->settings, &job->arena, &model, err) ||
        !payer_admit(caller->database, &job->envelope, &job->arena, &asking.payer, err)) {
        return false;
    }
    return ask(&asking, &model, result, err) ||
           (asking.provider_down && *model.fallback && ask_fallback(&asking, &model, result, err));
}

Keyring *model_job_keyring(const Job *job, Error *err) {
    const ModelCaller *caller = job->service;
    return keyring_open(caller->keys, "ENCRYPTION_KEY", job->envelope.session, job->envelope.sealed,
                        err);
}

bool model_call(Job *job, const void *request, void *result, Error *err) {
    OWNED(Keyring) keyring = model_job_keyring(job, err);
    return keyring && model_ask(job, keyring, request, result, err);
}

void model_caller_close(ModelCaller *caller) {
    meter_close(&caller->meter);
    transcript_cache_free(&caller->transcripts);
}
