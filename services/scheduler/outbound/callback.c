#include "services/scheduler/outbound/callback.h"

#include "common/crypto/encoding.h"
#include "proto/messages/tasks.h"
#include "services/scheduler/store/runs.h"

#include <inttypes.h>

#define CALL_MS (20 * SECOND_MS)
#define GONE 410

static Slice payload(const char *id, const RunRow *run, Arena *arena) {
    json_t *result = json_parse(run->result, IGNORE_ERROR);
    bool failed = !text_equal(run->status, "succeeded");
    JsonMember data[] = {
        {"run_id", json_string(id)},
        {"session_id", json_string(run->session)},
        {"kind", json_string(run->workflow)},
        {"status", json_string(run->status)},
        {"outcome", json_text_or_null(failed ? OUTCOME_FAILED : json_text_at(result, "outcome"))},
        {"result", result ? result : json_null()},
        {"error", failed ? json_pack("{ss so}", "code", run->failure.code, "message",
                                     json_text(slice_of(run->failure.message)))
                         : json_null()},
    };
    OWNED(json_t) body = json_pack("{ss so so}", "type", "run.finished", "timestamp",
                                   json_time(run->finished_ms), "data", JSON_FROM(data));
    return json_dump_in(arena, body);
}

/* There is a signature for each key, so that a receiver's secret works while that is changed. */
static Strings headers_for(Keys keys, const char *user, const char *id, Slice body, Arena *arena) {
    int64_t now_s = clock_now_ms() / SECOND_MS;
    Slice content = slice_of(arena_printf(arena, "%s.%" PRId64 ".%s", id, now_s, body.data));
    SCOPED(Buf) signatures = {0};
    EACH (key, keys) {
        Digest own = callback_key(key, user);
        Digest mac = hmac_sha256(&own, content);
        buf_add(&signatures, S(" v1,"));
        base64_encode(&signatures, digest_slice(&mac));
    }
    Strings headers = {0};
    strings_extend(arena, &headers,
                   STRINGS("Content-Type: application/json",
                           arena_printf(arena, "webhook-id: %s", id),
                           arena_printf(arena, "webhook-timestamp: %" PRId64, now_s),
                           arena_printf(arena, "webhook-signature:%s", buf_text(&signatures))));
    return headers;
}

static bool discard(void *arg, Slice bytes, Error *err) {
    return true;
}

bool callback_send(Job *job, const void *job_request, void *job_result, Error *err) {
    const Outbound *outbound = job->service;
    const Callback *request = job_request;
    CallbackResult *result = job_result;
    Arena *arena = &job->arena;
    RunRow run;
    if (!run_load(outbound->database, request->run, arena, &run, err)) {
        return false;
    }
    if (!run.finished_ms) {
        *result = (CallbackResult){.fault = "the run has been requeued", .hopeless = true};
        return true;
    }
    const char *id = id_make(arena, "msg", sha256(slice_of(job->envelope.run)));
    HttpCall call = {"POST",
                     request->url,
                     .body = payload(request->run, &run, arena),
                     .timeout_ms = CALL_MS,
                     .sink = discard,
                     .guard = outbound->guard};
    call.headers = headers_for(outbound->keys, run.created_by, id, call.body, arena);
    SCOPED(HttpReply) reply = {0};
    if (!http_call(outbound->http, &call, &reply, err)) {
        *result = (CallbackResult){.fault = arena_text(arena, slice_of(err->message)),
                                   .hopeless = error_is(err, ERR_PRIVATE_ADDRESS)};
        return !fiber_cancelled();
    }
    *result = (CallbackResult){reply.status, http_reply_ok(&reply) ? "" : "the status is not 2xx",
                               reply.status == GONE};
    return true;
}
