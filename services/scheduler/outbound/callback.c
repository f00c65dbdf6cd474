#include "services/scheduler/outbound/callback.h"

#include "common/base/clock.h"
#include "common/crypto/encoding.h"
#include "proto/messages/tasks.h"

#include <inttypes.h>

#define CALL_MS (20 * SECOND_MS)
#define GONE 410

static const char ENDED_RUN[] = "SELECT created_by, session_id, workflow, status, result, "
                                "error_code, error_message, finished_at"
                                " FROM runs WHERE id = $1 AND finished_at IS NOT NULL";

/* From the rest of the row. */
static Slice payload(const char *run, PgRow row, Arena *arena) {
    const char *session = pg_next_text(&row);
    const char *kind = pg_next_text(&row);
    const char *status = pg_next_text(&row);
    json_t *result = json_parse(pg_next_bytes(&row), IGNORE_ERROR);
    const char *code = pg_next_text(&row);
    Slice message = pg_next_bytes(&row);
    bool failed = !text_equal(status, "succeeded");
    JsonMember data[] = {
        {"run_id", json_string(run)},
        {"session_id", json_string(session)},
        {"kind", json_string(kind)},
        {"status", json_string(status)},
        {"outcome", json_text_or_null(failed ? OUTCOME_FAILED : json_text_at(result, "outcome"))},
        {"result", result ? result : json_null()},
        {"error",
         failed ? json_pack("{ss so}", "code", code, "message", json_text(message)) : json_null()},
    };
    OWNED(json_t) body = json_pack("{ss so so}", "type", "run.finished", "timestamp",
                                   json_time(pg_next_time(&row)), "data", JSON_FROM(data));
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
    OWNED(PGresult) found =
        pg_query(outbound->database, ENDED_RUN, PG_PARAMS(pg_text(request->run)), err);
    if (PQntuples(found) == 0) {
        *result = (CallbackResult){.fault = "the run has been requeued", .hopeless = true};
        return found != NULL;
    }
    PgRow row = {found};
    const char *user = pg_next_text(&row);
    const char *id = id_make(arena, "msg", sha256(slice_of(job->envelope.run)));
    HttpCall call = {"POST",
                     request->url,
                     .body = payload(request->run, row, arena),
                     .timeout_ms = CALL_MS,
                     .sink = discard,
                     .guard = outbound->guard};
    call.headers = headers_for(outbound->keys, user, id, call.body, arena);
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
