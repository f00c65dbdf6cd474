#include "services/gateway/store/snapshots.h"

#include <inttypes.h>

#define COLUMNS \
    "id, number, session_id, kind, turn, provider, reference, size_bytes, created_at, expires_at"
#define UNEXPIRED " FROM snapshots WHERE expires_at > now()"

static StoredSnapshot read_snapshot(PgRow row, Arena *arena) {
    StoredSnapshot snapshot = {.id = row_text(&row, arena)};
    snapshot.number = pg_next_int(&row);
    snapshot.session = row_text(&row, arena);
    snapshot.kind = row_text(&row, arena);
    snapshot.turn = pg_next_int(&row);
    snapshot.provider = row_text(&row, arena);
    snapshot.reference = row_text(&row, arena);
    snapshot.size_bytes = pg_next_int(&row);
    snapshot.created_ms = pg_next_time(&row);
    snapshot.expires_ms = pg_next_time(&row);
    snapshot.state = row_bytes(&row, arena);
    return snapshot;
}

bool snapshot_select(Db db, const char *id, StoredSnapshot *out) {
    OWNED(PGresult) result =
        sql_query(db, "SELECT " COLUMNS ", state" UNEXPIRED " AND id = $1", PG_PARAMS(pg_text(id)));
    if (!has_row(db, result, ERR_NOT_FOUND, "there is no snapshot %s, or it has expired", id)) {
        return false;
    }
    *out = read_snapshot((PgRow){result}, db.arena);
    return true;
}

bool snapshot_select_turn(Db db, const char *session, int64_t turn, StoredSnapshot *out) {
    OWNED(PGresult) result =
        sql_query(db,
                  "SELECT " COLUMNS ", state" UNEXPIRED
                  " AND session_id = $1 AND turn = $2 ORDER BY number DESC LIMIT 1",
                  PG_PARAMS(pg_text(session), pg_int(turn)));
    if (!has_row(db, result, ERR_NOT_FOUND,
                 "turn %" PRId64 " has no checkpoint: it has not ended, or its "
                 "checkpoint failed, expired or was deleted",
                 turn)) {
        return false;
    }
    *out = read_snapshot((PgRow){result}, db.arena);
    return true;
}

bool snapshots_select(Db db, const char *session, const char *user, int64_t before_number,
                      int64_t limit, StoredSnapshots *out) {
    static const char OF_SESSION[] =
        "SELECT " COLUMNS ", NULL" UNEXPIRED
        " AND session_id = $1 AND $4 IS NULL AND number < $2 ORDER BY number DESC LIMIT $3";
    static const char OF_KIND[] =
        "SELECT " COLUMNS ", NULL" UNEXPIRED " AND kind = $1"
        " AND ($4 IS NULL OR session_id IN (SELECT session_id FROM standings WHERE user_id = $4))"
        " AND number < $2 ORDER BY number DESC LIMIT $3";
    OWNED(PGresult) result =
        sql_query(db, session ? OF_SESSION : OF_KIND,
                  PG_PARAMS(pg_text(session ? session : SNAPSHOT_MANUAL), pg_int(before_number),
                            pg_int(limit), pg_text(user)));
    for (int i = 0; i < PQntuples(result); i++) {
        *ARRAY_PUSH(db.arena, out) = read_snapshot((PgRow){result, i}, db.arena);
    }
    return result != NULL;
}

bool snapshot_delete(Db db, const char *id) {
    return sql_run(db, "UPDATE snapshots SET expires_at = now() WHERE id = $1",
                   PG_PARAMS(pg_text(id)));
}
