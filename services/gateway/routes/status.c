/* What this deployment can do, and how its workers and queues are. */
#include "common/queue/roster.h"
#include "proto/queries.h"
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

bool get_status(Call *call) {
    Slices command = SLICES(S("FCALL"), S("outboard_status"), S("0"), S("json"));
    OWNED(redisReply) reply =
        redis_call(call->gateway->queue->redis, command, REDIS_CALL_MS, &call->err);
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
