#include "services/gateway/store/store.h"

#include <inttypes.h>

#define COLUMNS \
    "id, number, session_id, kind, turn, provider, reference, size_bytes, created_at, expires_at"
#define UNEXPIRED " FROM snapshots WHERE expires_at > now()"

static StoredSnapshot read_snapshot(PgRow row, Arena *arena) {
    StoredSnapshot snapshot = {.id = arena_text(arena, pg_next_bytes(&row))};
    snapshot.number = pg_next_int(&row);
    snapshot.session = arena_text(arena, pg_next_bytes(&row));
    snapshot.kind = arena_text(arena, pg_next_bytes(&row));
    snapshot.turn = pg_next_int(&row);
    snapshot.provider = arena_text(arena, pg_next_bytes(&row));
    snapshot.reference = arena_text(arena, pg_next_bytes(&row));
    snapshot.size_bytes = pg_next_int(&row);
    snapshot.created_ms = pg_next_time(&row);
    snapshot.expires_ms = pg_next_time(&row);
    snapshot.state = arena_copy(arena, pg_next_bytes(&row));
    return snapshot;
}

bool snapshot_select(PgPool *database, const char *id, Arena *arena, StoredSnapshot *out,
                     Error *err) {
    OWNED(PGresult) result =
        pg_query(database, "SELECT " COLUMNS ", state" UNEXPIRED " AND id = $1",
                 PG_PARAMS(pg_text(id)), err);
    if (PQntuples(result) == 0) {
        return result && fail(err, ERR_NOT_FOUND, "there is no snapshot %s, or it has expired", id);
    }
    *out = read_snapshot((PgRow){result}, arena);
    return true;
}

bool snapshot_select_turn(PgPool *database, const char *session, int64_t turn, Arena *arena,
                          StoredSnapshot *out, Error *err) {
    OWNED(PGresult) result =
        pg_query(database,
                 "SELECT " COLUMNS ", state" UNEXPIRED
                 " AND session_id = $1 AND turn = $2 ORDER BY number DESC LIMIT 1",
                 PG_PARAMS(pg_text(session), pg_int(turn)), err);
    if (PQntuples(result) == 0) {
        return result && fail(err, ERR_NOT_FOUND,
                              "turn %" PRId64 " has no checkpoint: it has not ended, or its "
                              "checkpoint failed, expired or was deleted",
                              turn);
    }
    *out = read_snapshot((PgRow){result}, arena);
    return true;
}

bool snapshots_select(PgPool *database, const char *session, const char *user,
                      int64_t before_number, int64_t limit, Arena *arena, StoredSnapshots *out,
                      Error *err) {
    static const char OF_SESSION[] =
        "SELECT " COLUMNS ", NULL" UNEXPIRED
        " AND session_id = $1 AND $4 IS NULL AND number < $2 ORDER BY number DESC LIMIT $3";
    static const char OF_KIND[] =
        "SELECT " COLUMNS ", NULL" UNEXPIRED " AND kind = $1"
        " AND ($4 IS NULL OR session_id IN (SELECT session_id FROM standings WHERE user_id = $4))"
        " AND number < $2 ORDER BY number DESC LIMIT $3";
    OWNED(PGresult) result =
        pg_query(database, session ? OF_SESSION : OF_KIND,
                 PG_PARAMS(pg_text(session ? session : SNAPSHOT_MANUAL), pg_int(before_number),
                           pg_int(limit), pg_text(user)),
                 err);
    for (int i = 0; i < PQntuples(result); i++) {
        *ARRAY_PUSH(arena, out) = read_snapshot((PgRow){result, i}, arena);
    }
    return result != NULL;
}

bool snapshot_delete(PgPool *database, const char *id, Error *err) {
    OWNED(PGresult) result =
        pg_query(database, "UPDATE snapshots SET expires_at = now() WHERE id = $1",
                 PG_PARAMS(pg_text(id)), err);
    return result != NULL;
}
