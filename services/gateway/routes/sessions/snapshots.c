/* The routes that look at snapshots, or delete one. */
#include "services/gateway/auth/access.h"
#include "services/gateway/routes/routes.h"

static json_t *snapshot_json(const StoredSnapshot *snapshot) {
    JsonMember members[] = {
        {"id", json_string(snapshot->id)},
        {"session_id", json_string(snapshot->session)},
        {"kind", json_string(snapshot->kind)},
        {"turn", snapshot->turn ? json_integer(snapshot->turn) : json_null()},
        {"provider", json_string(snapshot->provider)},
        {"size_bytes", json_integer(snapshot->size_bytes)},
        {"created_at", json_time(snapshot->created_ms)},
        {"expires_at", json_time(snapshot->expires_ms)},
    };
    return JSON_FROM(members);
}

static bool respond_list(Call *call, const char *session) {
    Page page = {.cursor = INT64_MAX};
    StoredSnapshots snapshots = {0};
    if (!call_page(call, &page) ||
        !snapshots_select(call->gateway->database, session,
                          session ? NULL : caller_list_filter(&call->caller), page.cursor,
                          page.limit + 1, call->arena, &snapshots, &call->err)) {
        return false;
    }
    size_t shown = min_size(snapshots.count, (size_t)page.limit);
    json_t *items = json_array();
    for (size_t i = 0; i < shown; i++) {
        if (access_lists(call, snapshots.items[i].session)) {
            json_array_append_new(items, snapshot_json(&snapshots.items[i]));
        }
    }
    call_respond_page(call, "snapshots", items,
                      shown < snapshots.count ? snapshots.items[shown - 1].number : 0);
    return true;
}

bool get_snapshots(Call *call) {
    return respond_list(call, NULL);
}

bool get_session_snapshots(Call *call) {
    return session_select(call->gateway->database, call->id, call->arena, &(StoredSession){0},
                          &call->err) &&
           respond_list(call, call->id);
}

bool get_snapshot(Call *call) {
    StoredSnapshot snapshot;
    if (!snapshot_select(call->gateway->database, call->id, call->arena, &snapshot, &call->err)) {
        return false;
    }
    http_respond_json(call->http, 200, snapshot_json(&snapshot));
    return true;
}

static bool is_relied_on(const StoredSnapshot *snapshot, const SessionState *session) {
    EACH (checkpoint, session->sandbox.checkpoints) {
        if (text_equal(checkpoint->reference, snapshot->reference)) {
            return text_equal(snapshot->kind, SNAPSHOT_CHECKPOINT) && !session->archived;
        }
    }
    return false;
}

bool delete_snapshot(Call *call) {
    PgPool *database = call->gateway->database;
    StoredSnapshot snapshot;
    StoredSession session;
    if (!snapshot_select(database, call->id, call->arena, &snapshot, &call->err) ||
        !session_select(database, snapshot.session, call->arena, &session, &call->err)) {
        return false;
    }
    if (text_equal(snapshot.kind, SNAPSHOT_IMAGE)) {
        call->status = 409;
        return fail(&call->err, "snapshot_in_use", "this is a base image; choose another version");
    }
    if (is_relied_on(&snapshot, session.state)) {
        call->status = 409;
        return fail(&call->err, "snapshot_in_use",
                    "session %s would fall back on this checkpoint; archive it first", session.id);
    }
    if (!call_audit(call, "snapshot.deleted",
                    json_pack("{ss ss}", "id", snapshot.id, "session_id", session.id)) ||
        !snapshot_delete(database, snapshot.id, &call->err)) {
        return false;
    }
    http_respond_json(call->http, 200, json_pack("{ss sb}", "id", snapshot.id, "deleted", true));
    return true;
}

bool find_turn(Call *call, int64_t turn, StoredSnapshot *out) {
    return snapshot_select_turn(call->gateway->database, call->id, turn, call->arena, out,
                                &call->err) ||
           (error_is(&call->err, ERR_NOT_FOUND) && call_refuse(call, "turn"));
}
