#include "services/scheduler/store/upkeep.h"

#include "common/pg/rows.h"
#include "proto/session/inputs.h"

#define EXPIRED_AT_ONCE 200
#define DISCARDED_AT_ONCE 500
#define DELETED_AT_ONCE 64

static bool read_sessions(PgPool *database, const char *sql, PgParams params, Arena *arena,
                          SessionViews *out, Error *err) {
    OWNED(PGresult) rows = pg_query(database, sql, params, err);
    *out = (SessionViews){0};
    ROW_EACH (row, rows) {
        SessionView *view = ARRAY_PUSH(arena, out);
        view->id = row_text(&row, arena);
        view->version = pg_next_int(&row);
        view->state = session_decode(arena, pg_next_bytes(&row), IGNORE_ERROR);
        view->deleted = pg_next_bool(&row);
        view->busy = pg_next_bool(&row);
        view->recent = pg_next_bool(&row);
    }
    return rows != NULL;
}

/* A sandbox's id is "sbx", the id of the run that made it without its "run", and perhaps more. */
static const char SESSIONS_OF[] =
    "SELECT s.id, s.version, s.state, t.id IS NOT NULL, false, false"
    " FROM unnest($1) WITH ORDINALITY AS h (id, place)"
    " LEFT JOIN tombstones t ON t.id = 'run_' || split_part(h.id, '_', 2)"
    " LEFT JOIN runs r ON r.id = 'run_' || split_part(h.id, '_', 2)"
    " LEFT JOIN sessions s ON s.id = r.session_id ORDER BY place";

bool sandbox_owners(PgPool *database, const Inventory *inventory, Arena *arena, SessionViews *out,
                    Error *err) {
    SCOPED(PgArray) ids = {PG_TEXT};
    EACH (held, inventory->sandboxes) {
        pg_array_add(&ids, pg_text(held->id));
    }
    return read_sessions(database, SESSIONS_OF, PG_PARAMS(pg_array(&ids)), arena, out, err);
}

/* A checkpoint can be renewed until a term after its session's archiving. */
#define RENEWAL "coalesce(s.archived_at, now()) + $1 * interval '1 ms'"
static const char EXPIRING[] =
    "SELECT n.id, s.version, n.reference,"
    "  CASE WHEN n.kind = '" SNAPSHOT_CHECKPOINT "' AND " RENEWAL " > now() + interval '2 hours'"
    "  THEN s.state END"
    " FROM snapshots n JOIN sessions s ON s.id = n.session_id"
    " WHERE n.expires_at < now() + interval '2 hours' AND n.id > $2 ORDER BY n.id LIMIT $3";

/* A session that has changed since it was read may need the snapshot now, so that is left alone. */
static const char RENEW_OR_EXPIRE[] =
    "WITH due AS ("
    "  SELECT n.id, needed, " RENEWAL
    " AS renewal, n.expires_at <= now() AND s.version = d.version AS past"
    "  FROM unnest($2, $3, $4) AS d (id, version, needed) JOIN snapshots n USING (id)"
    "  JOIN sessions s ON s.id = n.session_id FOR UPDATE OF n SKIP LOCKED"
    "), renewed AS ("
    "  UPDATE snapshots n SET expires_at = renewal FROM due WHERE n.id = due.id AND needed"
    ") DELETE FROM snapshots n USING due WHERE n.id = due.id AND past AND NOT needed";

/* A session whose state cannot be read may yet be mended, so it is taken to need all it has. */
static bool may_fall_back_on(Slice state, const char *reference) {
    SCOPED(Arena) arena = {0};
    const SessionState *session = session_decode(&arena, state, IGNORE_ERROR);
    if (!session) {
        return state.len > 0;
    }
    EACH (checkpoint, session->sandbox.checkpoints) {
        if (text_equal(checkpoint->reference, reference)) {
            return true;
        }
    }
    return text_equal(session->sandbox.template.reference, reference);
}

static bool expire_snapshots(PgPool *database, int64_t kept_ms, Error *err) {
    SCOPED(Buf) last = {0};
    for (;;) {
        OWNED(PGresult) rows = pg_query(
            database, EXPIRING,
            PG_PARAMS(pg_int(kept_ms), pg_text(buf_text(&last)), pg_int(EXPIRED_AT_ONCE)), err);
        if (PQntuples(rows) == 0) {
            return rows != NULL;
        }
        SCOPED(PgArray) ids = {PG_TEXT};
        SCOPED(PgArray) versions = {PG_INT};
        SCOPED(PgArray) needed = {PG_BOOL};
        ROW_EACH (row, rows) {
            buf_set(&last, pg_next_bytes(&row));
            pg_array_add(&ids, pg_text(buf_text(&last)));
            pg_array_add(&versions, pg_int(pg_next_int(&row)));
            const char *reference = pg_next_text(&row);
            pg_array_add(&needed, pg_bool(may_fall_back_on(pg_next_bytes(&row), reference)));
        }
        PgParams params =
            PG_PARAMS(pg_int(kept_ms), pg_array(&ids), pg_array(&versions), pg_array(&needed));
        if (!sql_run((Db){database, .err = err}, RENEW_OR_EXPIRE, params)) {
            return false;
        }
    }
}

/* Old templates get a day, for the sandboxes that have started from one and not yet saved
 * themselves. */
static const char RETIRE_TEMPLATES[] =
    "UPDATE snapshots SET expires_at = least(expires_at, now() + interval '1 day') WHERE id IN ("
    "  SELECT id FROM ("
    "    SELECT *, row_number() OVER (PARTITION BY kind, name, provider ORDER BY number DESC)"
    "    AS age FROM snapshots WHERE name IS NOT NULL) t"
    "  WHERE age > CASE kind WHEN '" SNAPSHOT_IMAGE "' THEN 10 ELSE 3 END"
    "    AND NOT EXISTS (SELECT FROM image_overrides WHERE (name, version) = (t.name, t.version)))";

static const char END_UNUSED_PREBUILDS[] =
    "WITH gone AS (DELETE FROM prebuilds WHERE wanted = 'automatic'"
    "  AND used_at < now() - interval '30 days' RETURNING repo, provider)"
    " UPDATE snapshots s SET expires_at = now() FROM gone"
    " WHERE kind = '" SNAPSHOT_PREBUILD "' AND (name, s.provider) = (repo, gone.provider)";

static const char EXPIRE_DEAD_JOBS[] =
    "DELETE FROM given_up WHERE died_at < now() - interval '30 days'";

bool expire_rows(PgPool *database, int64_t snapshot_kept_ms, Error *err) {
    Db db = {database, .err = err};
    return expire_snapshots(database, snapshot_kept_ms, err) &&
           sql_run(db, RETIRE_TEMPLATES, PG_NO_PARAMS) &&
           sql_run(db, END_UNUSED_PREBUILDS, PG_NO_PARAMS) &&
           sql_run(db, EXPIRE_DEAD_JOBS, PG_NO_PARAMS);
}

/* A snapshot that a row refers to again is spared. The rest stay listed until confirmed. */
static const char TAKE_DUE[] =
    "WITH due AS ("
    "  SELECT provider, reference, EXISTS (SELECT FROM snapshots n WHERE n.provider <> 'local'"
    "    AND (n.provider, n.reference) = (d.provider, d.reference)) AS needed"
    "  FROM dropped_snapshots d WHERE due_at <= now() AND provider = ANY ($1)"
    "  ORDER BY due_at LIMIT $2 FOR UPDATE SKIP LOCKED"
    "), spared AS ("
    "  DELETE FROM dropped_snapshots d USING due"
    "  WHERE (d.provider, d.reference) = (due.provider, due.reference) AND needed"
    ") UPDATE dropped_snapshots d SET due_at = now() + interval '10 minutes' FROM due"
    "  WHERE (d.provider, d.reference) = (due.provider, due.reference) AND NOT needed"
    "  RETURNING d.provider, d.reference";

bool discards_take_due(PgPool *database, Strings providers, Arena *arena, Discards *out,
                       Error *err) {
    OWNED(PGresult) rows = pg_query(
        database, TAKE_DUE, PG_PARAMS(pg_texts(providers, arena), pg_int(DISCARDED_AT_ONCE)), err);
    *out = (Discards){0};
    ROW_EACH (row, rows) {
        Discard *discard = ARRAY_PUSH(arena, out);
        discard->provider = row_text(&row, arena);
        discard->reference = row_text(&row, arena);
    }
    return rows != NULL;
}

bool discard_confirm(PgPool *database, const Discard *done, Error *err) {
    return sql_run((Db){database, .err = err},
                   "DELETE FROM dropped_snapshots WHERE provider = $1 AND reference = $2",
                   PG_PARAMS(pg_text(done->provider), pg_text(done->reference)));
}

/* A snapshot that a user took, or a template, keeps its session until it has expired. */
static const char ADD_UNUSED[] =
    "WITH unused AS ("
    "  UPDATE sessions s SET archived_at = coalesce(archived_at, now())"
    "  WHERE updated_at < now() - $1 * interval '1 day'"
    "    AND side_of IS NULL AND (sandbox_name IS NULL OR archived_at IS NOT NULL)"
    "    AND NOT EXISTS (SELECT FROM runs WHERE session_id = s.id AND finished_at IS NULL)"
    "    AND NOT EXISTS (SELECT FROM snapshots WHERE session_id = s.id AND expires_at > now()"
    "                      AND kind <> '" SNAPSHOT_CHECKPOINT "')"
    "  RETURNING id"
    ") INSERT INTO deletions (session_id, done_by, reason)"
    "  SELECT id, 'outboard', 'retention' FROM unused ON CONFLICT DO NOTHING";

bool deletions_add_unused(PgPool *database, int64_t days, Error *err) {
    return sql_run((Db){database, .err = err}, ADD_UNUSED, PG_PARAMS(pg_int(days)));
}

/*
 * Sessions that wait for a run come last, so that they hold no other up. A thread gets a moment to
 * hear that its turn has ended, or it would show the agent at work for ever.
 */
static const char PENDING[] =
    "SELECT s.id, s.version, s.state, false,"
    "  EXISTS (SELECT FROM runs WHERE session_id = s.id AND finished_at IS NULL)"
    "    OR d.created_at > now() - interval '5 s'"
    "    AND EXISTS (SELECT FROM reports WHERE session_id = s.id AND due_at IS NOT NULL) AS busy,"
    "  d.created_at > now() - interval '10 s'"
    " FROM deletions d, LATERAL (SELECT * FROM sessions WHERE id = d.session_id OFFSET 0) s"
    " ORDER BY busy, d.created_at DESC LIMIT $1";

bool deletions_pending(PgPool *database, Arena *arena, SessionViews *out, Error *err) {
    return read_sessions(database, PENDING, PG_PARAMS(pg_int(DELETED_AT_ONCE)), arena, out, err);
}

static const char CANCEL_RUNS[] =
    "INSERT INTO inputs (session_id, kind, run_id, created_by)"
    " SELECT session_id, '" INPUT_ROW_CANCEL
    "', id, done_by FROM runs JOIN deletions USING (session_id)"
    " WHERE session_id = $1 AND finished_at IS NULL AND parent_id IS NULL AND workflow <> $2"
    "   AND NOT EXISTS (SELECT FROM inputs WHERE session_id = $1) RETURNING 1";

bool deletion_cancel_runs(PgPool *database, const char *session, const char *spared, bool *asked,
                          Error *err) {
    return sql_any((Db){database, .err = err}, CANCEL_RUNS,
                   PG_PARAMS(pg_text(session), pg_text(spared)), asked);
}

static const char STARTS[] = "SELECT payload FROM events WHERE session_id = $1"
                             " AND type = 'sandbox.started' ORDER BY seq";

json_t *deletion_sandboxes(PgPool *database, const char *session, Error *err) {
    OWNED(PGresult) starts = pg_query(database, STARTS, PG_PARAMS(pg_text(session)), err);
    json_t *sandboxes = starts ? json_object() : NULL;
    ROW_EACH (row, starts) {
        OWNED(json_t) event = json_parse(pg_next_bytes(&row), IGNORE_ERROR);
        json_object_set(sandboxes, json_text_at(event, "data.sandbox_id"), json_at(event, "data"));
    }
    return sandboxes;
}

bool deletion_remove(PgPool *database, const SessionView *session, bool *removed, Error *err) {
    OWNED(PGresult) row = pg_query(database, "SELECT remove_session($1, $2)",
                                   PG_PARAMS(pg_text(session->id), pg_int(session->version)), err);
    *removed = row && pg_next_bool(&(PgRow){row});
    return row != NULL;
}
