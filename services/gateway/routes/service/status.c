/* What this deployment can do, and how its workers and queues are. */
#include "common/queue/queue.h"
#include "proto/messages/queries.h"
#include "services/gateway/routes/routes.h"

bool get_features(Call *call) {
    /* Without Redis a page should still load, if with less to offer. */
    OWNED(json_t) roster = roster_read(call->gateway->queue, IGNORE_ERROR);
    const char *forge = "";
    const char *name = NULL;
    json_t *about = NULL;
    json_object_foreach (roster, name, about) {
        forge = *forge ? forge : json_text_at(about, ROSTER_FORGE);
    }
    JsonMember members[] = {
        {"version", json_string(OUTBOARD_VERSION)},
        {"transcription", json_boolean(query_find_worker(roster, &QUERY_TRANSCRIPTION))},
        {"previews", json_boolean(tunnels_address(call->gateway->tunnels))},
        {"forge", json_text_or_null(forge)},
    };
    http_respond_json(call->http, 200, JSON_FROM(members));
    return true;
}

static void respond_lines(Call *call, const redisReply *lines) {
    SCOPED(Buf) text = {0};
    for (size_t i = 0; redis_element(lines, i); i++) {
        buf_printf(&text, "%.*s\n", SLICE_ARG(redis_slice(redis_element(lines, i))));
    }
    http_respond(call->http, 200, "text/plain; charset=utf-8", buf_slice(&text));
}

bool get_status(Call *call) {
    bool as_text = text_equal(http_header(&call->http->message.headers, "Accept"), "text/plain");
    Slices command =
        SLICES(S("FCALL"), S("outboard_status"), S("0"), as_text ? S("text") : S("json"));
    OWNED(redisReply) reply =
        redis_call(call->gateway->queue->redis, command, REDIS_CALL_MS, &call->err);
    if (reply && as_text) {
        respond_lines(call, reply);
        return true;
    }
    json_t *status = reply ? json_parse_repairing(redis_slice(reply), &call->err) : NULL;
    if (!status) {
        return fail_transient(&call->err, ERR_UNAVAILABLE, "outboard_status: %s",
                              call->err.message);
    }
    /* Lua cannot tell an empty list from an empty object. */
    EACH (list, STRINGS("workers", "verdicts")) {
        if (!json_is_array(json_at(status, *list))) {
            json_object_set_new(status, *list, json_array());
        }
    }
    http_respond_json(call->http, 200, status);
    return true;
}
