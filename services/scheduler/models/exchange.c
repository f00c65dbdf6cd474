#include "services/scheduler/models/exchange.h"

#include "services/scheduler/models/hosts/event_stream.h"

#define CALL_MS HOUR_MS
/* Reasoning models, and small machines reading a long prompt, are silent for minutes. */
#define SILENCE_MS (10 * MINUTE_MS)
#define STREAM_EVENTS_MAX 4000000
#define OPENING_MAX_BYTES (16 * KIB)

RequestOptions exchange_options(const Model *model, const char *effort) {
    return (RequestOptions){
        model->id,
        .max_output_tokens = model->profile.max_output_tokens,
        .reasoning = model->profile.reasoning,
        .effort = effort,
        .patches = {model->profile.body, model->endpoint.body},
    };
}

void exchange_write_probe(Buf *out, const Model *model, const RequestOptions *options) {
    SCOPED(Arena) arena = {0};
    SCOPED(Transcript) transcript = {model->profile.quirks};
    Message message = message_of_text(&arena, ROLE_USER, S("Reply with the word OK alone."));
    model->dialect->append(&transcript, &message);
    model->dialect->write_request(out, &transcript, options);
}

typedef struct {
    const Model *model;
    ReplyDraft *reply;
    SseParser parser;
    AwsEventParser aws_parser;
    Buf opening; /* All that came before the first event, in case it is no stream at all. */
} ReplyStream;

static void listener_free(ReplyStream *listener) {
    sse_parser_free(&listener->parser);
    aws_event_parser_free(&listener->aws_parser);
    buf_free(&listener->opening);
}
DEFINE_SCOPED(ReplyStream, listener_free)

/* Some servers keep a connection alive with events that hold a word, or nothing. */
static bool on_event(void *arg, const SseEvent *event, Error *err) {
    ReplyStream *listener = arg;
    if (listener->reply->events > STREAM_EVENTS_MAX) {
        return fail(err, ERR_MODEL, "the model's stream does not end");
    }
    if (listener->reply->complete || slice_is_word(slice_trim(event->data), "-_ ")) {
        return true;
    }
    return listener->model->dialect->take_event(listener->reply, event->data, err);
}

static bool on_bytes(void *arg, Slice bytes, Error *err) {
    ReplyStream *listener = arg;
    const Host *host = listener->model->endpoint.host;
    if (host && host->streams_aws_events) {
        return aws_event_feed(&listener->aws_parser, bytes, err);
    }
    if (listener->reply->events == 0) {
        buf_add(&listener->opening, bytes);
    }
    return sse_feed(&listener->parser, bytes, err);
}

/* Some servers answer 200 with an error in plain JSON. */
static bool explain_lack_of_stream(const Model *model, const HttpReply *answer, Slice body,
                                   Error *err) {
    OWNED(json_t) json = json_parse_repairing(body, IGNORE_ERROR);
    if (json_at(json, "error") && !json_is_null(json_at(json, "error"))) {
        refusal_in_stream(json, err);
        return false;
    }
    const char *type = http_header(&answer->headers, "Content-Type");
    return slice_contains(slice_of(type), S("event-stream")) ||
           fail(err, ERR_MODEL, "the server answered with \"%s\" instead of a stream; check %s",
                type, model->endpoint.url_variable);
}

static bool stream(CredentialCache *credentials, HostRequest *request, const Model *model,
                   Buf *body, int64_t timeout_ms, ReplyDraft *reply, Error *err) {
    Arena *arena = request->arena;
    SCOPED(ReplyStream) listener = {model, reply, .opening.limit = OPENING_MAX_BYTES};
    listener.parser = (SseParser){on_event, &listener};
    listener.aws_parser = (AwsEventParser){on_event, &listener};
    HttpCall call = {
        .method = "POST",
        .url = model->endpoint.chat_url,
        .headers = STRINGS("Content-Type: application/json", "Accept: text/event-stream"),
        .body = buf_slice(body),
        .spent = body,
        .timeout_ms = timeout_ms ? timeout_ms : CALL_MS,
        .silence_ms = SILENCE_MS,
        .sink = on_bytes,
        .sink_arg = &listener,
        .has_enough_input = &reply->complete,
    };
    strings_extend(arena, &call.headers, model->endpoint.headers);
    SCOPED(HttpReply) answer = {0};
    bool answered = request->host ? host_call(credentials, request, &call, &answer, err)
                                  : http_call(request->http, &call, &answer, err);
    if (!answered) {
        return reply->complete || refusal_explain_silence(model, arena, err);
    }
    if (!http_reply_ok(&answer)) {
        Model refusing = *model;
        if (request->host) {
            refusing.endpoint.key_variable = request->credentials.source;
        }
        refusal_from_reply(&refusing, &answer, err);
        return false;
    }
    /* The last event may lack its blank line. */
    if (!sse_feed(&listener.parser, S("\n\n"), err) && !reply->stopped) {
        return false;
    }
    /* Some servers end a stream, in good order, as soon as they have said why the model stopped. */
    reply->complete |= reply->stopped;
    return reply->events || reply->complete ||
           explain_lack_of_stream(model, &answer, buf_slice(&listener.opening), err);
}

bool exchange_run(HttpClient *http, CredentialCache *credentials, const Model *model, Buf *body,
                  int64_t timeout_ms, ReplyDraft *reply, Error *err) {
    SCOPED(Arena) arena = {0};
    const Endpoint *endpoint = &model->endpoint;
    HostRequest request = {endpoint->host, endpoint->settings, http,
                           &arena,         endpoint->base_url, model->id};
    if (!stream(credentials, &request, model, body, timeout_ms, reply, err)) {
        refusal_scrub(model, err);
        error_hide(err, request.credentials.secret);
        error_hide(err, request.credentials.token);
        return false;
    }
    return true;
}
