/* The routes that look at snapshots, or delete one. */
#include "services/gateway/store/snapshots.h"
#include "services/gateway/app/sessions.h"
#include "services/gateway/auth/access.h"
#include "services/gateway/routes/handlers.h"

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

static bool respond_snapshots(Call *call, const char *session) {
    ListPage page = {.cursor = INT64_MAX};
    StoredSnapshots snapshots = {0};
    if (!query_page(call, &page) ||
        !snapshots_select(call->db, session, session ? NULL : caller_list_filter(call->caller),
                          page.cursor, page.limit + 1, &snapshots)) {
        return false;
    }
    size_t shown = min_size(snapshots.count, (size_t)page.limit);
    json_t *items = json_array();
    for (size_t i = 0; i < shown; i++) {
        if (access_lists(call->ctx, snapshots.items[i].session)) {
            json_array_append_new(items, snapshot_json(&snapshots.items[i]));
        }
    }
    page.next_cursor = shown < snapshots.count ? snapshots.items[shown - 1].number : 0;
    return respond_page(call, "snapshots", items, &page);
}

bool get_snapshots(Call *call) {
    return respond_snapshots(call, NULL);
}

bool get_session_snapshots(Call *call) {
    return session_load(call->ctx, call->id, &(StoredSession){0}) &&
           respond_snapshots(call, call->id);
}

bool get_snapshot(Call *call) {
    StoredSnapshot snapshot;
    if (!snapshot_select(call->db, call->id, &snapshot)) {
        return false;
    }
    return respond_json(call, 200, snapshot_json(&snapshot));
}

bool delete_snapshot(Call *call) {
    return snapshot_discard(call->ctx, call->id) && respond_deleted(call, "id", call->id);
}
