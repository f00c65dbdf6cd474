#include "proto/session/inputs.h"
#include "services/gateway/store/rows.h"
#include "services/gateway/store/store.h"

#define LISTED                                                                                    \
    "SELECT " SESSION_COLUMNS " FROM sessions WHERE (archived_at IS NOT NULL) = $1 AND number < " \
    "$2"
#define NEWEST " ORDER BY number DESC LIMIT $3"

/* A repeat takes the ON CONFLICT branch, which waits for a twin that is still committing. */
static const char INSERT[] =
    "WITH made AS ("
    "  INSERT INTO sessions (id, created_by, fingerprint, title, state, sandbox_name)"
    "  VALUES ($1, $2, $3, $4, $5, nullif($9, '')) ON CONFLICT DO NOTHING RETURNING id"
    "), origin AS ("
    "  SELECT n.* FROM made, snapshots n WHERE n.id = $6"
    "), checkpoints AS ("
    "  INSERT INTO snapshots (id, session_id, kind, turn, provider, reference, blobs, size_bytes,"
    "                         state, created_at, expires_at)"
    "  SELECT 'snap_' || left(md5($1 || n.id), 20), $1, '" SNAPSHOT_CHECKPOINT "',"
    "    CASE WHEN $7 THEN n.turn END, n.provider, n.reference, n.blobs, n.size_bytes, n.state,"
    "    n.created_at, greatest(CASE WHEN $7 THEN n.expires_at END, now() + interval '1 day')"
    "  FROM origin JOIN snapshots n USING (session_id)"
    "  WHERE n.id = origin.id OR $7 AND n.turn < origin.turn AND n.expires_at > now()"
    "  ORDER BY n.number"
    "), conversation AS ("
    "  INSERT INTO messages SELECT $1, m.number, m.parent, m.body"
    "  FROM origin JOIN messages m USING (session_id) WHERE $7 AND m.number <= $8)"
    " INSERT INTO inputs (session_id, kind, created_by)"
    " SELECT id, '" INPUT_ROW_CREATED "', $2 FROM made RETURNING 1";

bool session_insert(PgPool *database, const Creation *creation, const char *title,
                    const SessionState *state, Origin origin, Error *err) {
    SCOPED(Arena) arena = {0};
    PgValue id = pg_text(creation->id);
    PgValue fingerprint = pg_bytes(digest_slice(&creation->fingerprint));
    SessionState stored = *state;
    stored.network.closes = true;
    OWNED(PGresult) made =
        pg_query(database, INSERT,
                 PG_PARAMS(id, pg_text(creation->user), fingerprint, pg_text(title),
                           pg_bytes(wire_encode_in(&arena, &WIRE_SESSION_STATE, &stored)),
                           pg_text(origin.snapshot), pg_bool(origin.forks),
                           pg_int(state->message_count), pg_text(state->name)),
                 err);
    if (!made || PQntuples(made)) {
        return made != NULL;
    }
    OWNED(PGresult) twin = pg_query(database, "SELECT fingerprint = $2 FROM sessions WHERE id = $1",
                                    PG_PARAMS(id, fingerprint), err);
    if (twin && !PQntuples(twin) && !text_empty(state->name)) {
        return fail(err, ERR_CONFLICT, "another request has just taken that name");
    }
    return twin && ((PQntuples(twin) && pg_next_bool(&(PgRow){twin})) ||
                    fail(err, ERR_KEY_REUSED, KEY_REUSED_WORDS));
}

bool session_select_named(PgPool *database, const char *user, const char *name, Arena *arena,
                          const char **id, Error *err) {
    OWNED(PGresult) found =
        pg_query(database,
                 "SELECT id FROM sessions"
                 " WHERE created_by = $1 AND sandbox_name = $2 AND archived_at IS NULL",
                 PG_PARAMS(pg_text(user), pg_text(name)), err);
    *id = PQntuples(found) ? arena_text(arena, pg_next_bytes(&(PgRow){found})) : NULL;
    return found != NULL;
}

static bool session_read(PgRow *row, Arena *arena, StoredSession *out, Error *err) {
    out->id = arena_text(arena, pg_next_bytes(row));
    out->number = pg_next_int(row);
    out->title = arena_text(arena, pg_next_bytes(row));
    out->created_ms = pg_next_time(row);
    out->updated_ms = pg_next_time(row);
    out->archived_ms = pg_next_time(row);
    out->last_seq = pg_next_int(row);
    out->owner = arena_text(arena, pg_next_bytes(row));
    out->state = session_decode(arena, pg_next_bytes(row), err);
    return out->state || fail(err, ERR_SYSTEM, "session %s is damaged: %s", out->id, err->message);
}

void session_read_listed(PgRow *row, Arena *arena, StoredSession *out) {
    if (!session_read(row, arena, out, IGNORE_ERROR)) {
        out->damaged = true;
        SessionState blank = {.publish = PUBLISH_NONE, .checkouts = {&(Checkout){0}, 1}};
        out->state =
            session_decode(arena, wire_encode_in(arena, &WIRE_SESSION_STATE, &blank), IGNORE_ERROR);
    }
}

bool session_select(PgPool *database, const char *id, Arena *arena, StoredSession *out,
                    Error *err) {
    OWNED(PGresult) result =
        pg_query(database, "SELECT " SESSION_COLUMNS " FROM sessions WHERE id = $1",
                 PG_PARAMS(pg_text(id)), err);
    return result && (PQntuples(result) ? session_read(&(PgRow){result}, arena, out, err)
                                        : fail(err, ERR_NOT_FOUND, "there is no session %s", id));
}

bool sessions_select(PgPool *database, const char *user, bool archived, int64_t before_number,
                     int64_t limit, Arena *arena, StoredSessions *out, Error *err) {
    static const char ALL[] = LISTED " AND $4 IS NULL" NEWEST;
    /* OFFSET keeps Postgres from walking all sessions in order, to find the shared ones. */
    static const char OF_USER[] =
        "(" LISTED " AND created_by COLLATE \"C\" = $4" NEWEST ") UNION ALL"
        " (SELECT shared.* FROM session_members, LATERAL (" LISTED
        "    AND id = session_id AND created_by <> $4 OFFSET 0) shared WHERE user_id = $4)" NEWEST;
    OWNED(PGresult) result = pg_query(
        database, user ? OF_USER : ALL,
        PG_PARAMS(pg_bool(archived), pg_int(before_number), pg_int(limit), pg_text(user)), err);
    for (int i = 0; i < PQntuples(result); i++) {
        session_read_listed(&(PgRow){result, i}, arena, ARRAY_PUSH(arena, out));
    }
    return result != NULL;
}

bool sessions_select_heads(PgPool *database, Strings ids, Arena *arena, StoredSessions *out,
                           Error *err) {
    SCOPED(PgArray) wanted = {PG_TEXT};
    EACH (id, ids) {
        pg_array_add(&wanted, pg_text(*id));
    }
    OWNED(PGresult) result = pg_query(
        database,
        "SELECT id, coalesce(log_seq, -1) FROM unnest($1) id LEFT JOIN sessions USING (id)",
        PG_PARAMS(pg_array(&wanted)), err);
    for (int i = 0; i < PQntuples(result); i++) {
        PgRow row = {result, i};
        StoredSession *session = ARRAY_PUSH(arena, out);
        session->id = arena_text(arena, pg_next_bytes(&row));
        session->last_seq = pg_next_int(&row);
    }
    return result != NULL;
}
