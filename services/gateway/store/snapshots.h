/* Snapshots of sandboxes. One that has expired counts as absent. */
#pragma once

#include "services/gateway/store/rows.h"

typedef struct {
    const char *id;
    int64_t number;
    const char *session;
    const char *kind;
    int64_t turn;
    const char *provider;
    const char *reference;
    int64_t size_bytes;
    int64_t created_ms;
    int64_t expires_ms;
    Slice state;
} StoredSnapshot;
typedef ARRAY(StoredSnapshot) StoredSnapshots;

bool snapshot_select(Db db, const char *id, StoredSnapshot *out);
bool snapshot_select_turn(Db db, const char *session, int64_t turn, StoredSnapshot *out);
/*
 * Lists a session's snapshots newest first, without their states. If `session` is NULL, it lists
 * those that users took, in the sessions that `user` is in or, if that is NULL too, in all.
 */
bool snapshots_select(Db db, const char *session, const char *user, int64_t before_number,
                      int64_t limit, StoredSnapshots *out);
/* Makes it expire now. */
bool snapshot_delete(Db db, const char *id);
