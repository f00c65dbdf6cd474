#include "common/crypto/scrub.h"
#include "services/gateway/app/redaction.h"
#include "services/gateway/auth/access.h"
#include "services/gateway/http/browser.h"
#include "services/gateway/routes/routes.h"

#define PAGE_EVENTS_MAX 10000
#define HOLDER_STREAMS_MAX 1000 /* of a share link, or a user who is no admin */
#define PAGE_BYTES (16 * MIB)

static const Range SEQ = {0, INT64_MAX / 2};

static bool respond_page(Call *call, const StoredSession *session, int64_t after,
                         const Keyring *keyring) {
    int64_t limit = PAGE_EVENTS_MAX;
    LiveEvents events = {0};
    if (!call_query_int(call, "limit", (Range){1, PAGE_EVENTS_MAX}, &limit) ||
        !events_select(call->gateway->database, session->id, after, limit, PAGE_BYTES, call->arena,
                       &events, &call->err)) {
        return false;
    }
    /* Those that hold no secret go out as they are, so that they can be checked against the chain.
     */
    SCOPED(Buf) body = {0};
    buf_add(&body, S("{\"events\":["));
    EACH (event, events) {
        buf_add_text(&body, event == events.items ? "" : ",");
        buf_add(&body, scrub_json(keyring->redactor, call->arena, event->json));
    }
    bool more = after + (int64_t)events.count < session->last_seq;
    buf_printf(&body, "],\"has_more\":%s}\n", more ? "true" : "false");
    http_respond(call->http, 200, "application/json", buf_slice(&body));
    return true;
}

bool check_stream_room(Call *call, AccessClaim claim) {
    if (hub_is_full(call->gateway->hub)) {
        call->status = 503;
        return fail(&call->err, ERR_UNAVAILABLE, "this gateway has %d streams open", WATCHERS_MAX);
    }
    if (call->caller.role != ROLE_ADMIN &&
        revoker_count(call->gateway->revoker, claim.holder) >= HOLDER_STREAMS_MAX) {
        return fail(&call->err, ERR_RATE_LIMITED, "you have %d streams open", HOLDER_STREAMS_MAX);
    }
    return true;
}

void respond_stream(Call *call, AccessClaim claim, int64_t after, StreamOptions options) {
    http_set_header(call->http, "X-Accel-Buffering", "no");
    hub_watch(call->gateway->hub, call->gateway->revoker, claim,
              http_detach(call->http, "text/event-stream"), after, options);
}

bool serve_events(Call *call, AccessClaim claim, StreamOptions options) {
    const HttpMessage *message = &call->http->message;
    const char *last_id = http_header(&message->headers, "Last-Event-ID");
    int64_t after = 0;
    StoredSession session;
    /* The header wins, as a browser reconnects to its first URL with a newer header. */
    if (!call_query_int(call, "after", SEQ, &after) ||
        (*last_id && !call_parse_int(call, "Last-Event-ID", slice_of(last_id), SEQ, &after)) ||
        !session_select(call->gateway->database, call->id, call->arena, &session, &call->err)) {
        return false;
    }
    Slice accept = slice_of(http_header(&message->headers, "Accept"));
    /* A browser that is sent to a share link would download a stream, for ever. */
    if (text_equal(message->method, "HEAD") || request_is_navigation(message) ||
        (slice_contains(accept, S("application/json")) &&
         !slice_contains(accept, S("text/event-stream")))) {
        return respond_page(call, &session, after, options.keyring);
    }
    if (!check_stream_room(call, claim)) {
        return false;
    }
    respond_stream(call, claim, after, options);
    return true;
}

bool get_events(Call *call) {
    OWNED(Keyring) keyring = history_keyring(call->gateway, call->id, &call->err);
    return keyring && serve_events(call, access_claim(call, MAY_VIEW), (StreamOptions){keyring});
}
