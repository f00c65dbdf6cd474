#include "services/scheduler/models/caller.h"

#include "common/http/sse.h"
#include "common/metrics/metrics.h"
#include "proto/live.h"
#include "services/scheduler/models/redact.h"
#include "services/scheduler/models/refusal.h"
#include "services/scheduler/models/scripted/scripted.h"

#include <inttypes.h>

#define CALL_MS HOUR_MS
/* Reasoning models, and small machines reading a long prompt, are silent for minutes. */
#define SILENCE_MS (10 * MINUTE_MS)
#define CHECK_MS (10 * SECOND_MS)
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
        live_delta(caller->queue->redis, &announcer->job->envelope, "message.delta",
                   json_pack("{ss so}", "part", block_type, "text", json_text(buf_slice(&text))));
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
    RequestOptions options = {model->id, .max_output_tokens = caller->settings->max_output_tokens};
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

/* Adds to the error of a call that got no whole reply. */
static bool explain_silence(const Model *model, Arena *arena, Error *err) {
    if (!error_is(err, ERR_UNAVAILABLE) && !error_is(err, ERR_TIMEOUT)) {
        return false;
    }
    error_set(err, "model_unreachable", err->transient, "no answer from the model at %s (%s): %s",
              url_without_login(model->endpoint.base_url, arena), model->dialect->url_variable,
              err->message);
    return false;
}

static bool stream(Job *job, const Model *model, Slice body, ReplyDraft *reply, Error *err) {
    ModelCaller *caller = job->service;
    Listener listener = {model->dialect, reply};
    SCOPED(SseParser) parser = {.handler = on_event, .arg = &listener};
    HttpCall call = {
        .method = "POST",
        .url = model->endpoint.chat_url,
        .headers = STRINGS("Content-Type: application/json", "Accept: text/event-stream"),
        .body = body,
        .timeout_ms = CALL_MS,
        .silence_ms = SILENCE_MS,
        .sink = sse_feed,
        .sink_arg = &parser,
    };
    strings_extend(&job->arena, &call.headers, model->endpoint.headers);
    SCOPED(HttpReply) answer = {0};
    if (!http_call(caller->http, &call, &answer, err)) {
        return reply->complete || explain_silence(model, &job->arena, err);
    }
    if (!http_reply_ok(&answer)) {
        refusal_from_reply(model, &answer, err);
        return false;
    }
    const char *type = http_header(&answer.headers, "Content-Type");
    return reply->events || reply->complete || slice_contains(slice_of(type), S("event-stream")) ||
           fail(err, ERR_MODEL, "the server answered with \"%s\" instead of a stream; check %s",
                type, model->dialect->url_variable);
}

static bool ask(Job *job, const ModelRequest *request, const Keyring *keyring, Model *model,
                ReplyDraft *reply, Error *err) {
    ModelCaller *caller = job->service;
    if (text_equal(*request->model ? request->model : caller->settings->model, SCRIPTED_MODEL)) {
        model->name = SCRIPTED_MODEL;
        return scripted_reply(caller->database, job->envelope.session, request, reply, err);
    }
    SCOPED(Buf) body = {0};
    if (!model_resolve(request->model, caller->settings, &job->arena, model, err) ||
        !write_body(job, request, keyring, model, &body, err)) {
        return false;
    }
    if (!stream(job, model, buf_slice(&body), reply, err)) {
        refusal_scrub(model, err);
        return false;
    }
    return true;
}

static void count_tokens(const Usage *usage) {
    static Metric tokens = {METRIC_COUNTER, "outboard_model_tokens_total",
                            "Tokens, as the models' providers report them.", .labels = {"kind"}};
    metric_add(&tokens, LABELS("input"), (double)max_int(usage->input_tokens, 0));
    metric_add(&tokens, LABELS("output"), (double)max_int(usage->output_tokens, 0));
    metric_add(&tokens, LABELS("cache_read"), (double)max_int(usage->cache_read_tokens, 0));
    metric_add(&tokens, LABELS("cache_write"), (double)max_int(usage->cache_write_tokens, 0));
}

bool model_ask(Job *job, const Keyring *keyring, const ModelRequest *request, ModelReply *result,
               Error *err) {
    SCOPED(Announcer) announcer = {job, keyring->redactor};
    SCOPED(ReplyDraft) reply = {request->aside.count ? NULL : publish_delta, &announcer};
    Model model = {0};
    const char *id_prefix = arena_printf(&job->arena, "call_%" PRId64, request->head);
    bool answered = ask(job, request, keyring, &model, &reply, err);
    count_tokens(&reply.usage); /* a reply that broke off is paid for too */
    if (!answered || !reply_finish(&reply, id_prefix, &job->arena, result, err)) {
        return false;
    }
    message_redact(keyring->redactor, &job->arena, &result->message);
    result->model = model.name;
    result->message.model = model.name;
    result->message.dialect = model.dialect ? model.dialect->name : "";
    return true;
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

static bool reach(const Model *model, Arena *arena, Error *err) {
    OWNED(HttpClient) http = http_client_new();
    HttpCall call = {.url = model->endpoint.models_url,
                     .headers = model->endpoint.headers,
                     .timeout_ms = CHECK_MS};
    SCOPED(HttpReply) answer = {0};
    if (!http_call(http, &call, &answer, err)) {
        return explain_silence(model, arena, err);
    }
    /* Not every compatible server has the list, so its absence proves nothing. */
    if (answer.status != 401 && answer.status != 403 && answer.status < 500) {
        return true;
    }
    refusal_from_reply(model, &answer, err);
    refusal_scrub(model, err);
    return false;
}

void model_check(Settings *settings, CheckReport *report) {
    SCOPED(Arena) arena = {0};
    Model model;
    Error err;
    if (text_equal(settings->model, SCRIPTED_MODEL)) {
        report("model", SCRIPTED_MODEL " plays a fixed transcript", NULL);
    } else if (model_resolve("", settings, &arena, &model, &err) && reach(&model, &arena, &err)) {
        report("model",
               arena_printf(&arena, "%s; its provider answers at %s", model.name,
                            url_without_login(model.endpoint.base_url, &arena)),
               NULL);
    } else {
        report("model", NULL, &err);
    }
}
