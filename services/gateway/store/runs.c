#include "services/gateway/store/store.h"

#include "proto/messages/forge_runs.h"
#include "proto/session/inputs.h"

#include <inttypes.h>

#define COLUMNS                                                                         \
    "id, number, session_id, workflow, status, error_code, error_message, created_at, " \
    "started_at, finished_at, created_by"

/* The runs that change nothing, and that nobody asked for as such. */
#define READING_RUNS "('" WORKFLOW_DIFF "', '" WORKFLOW_PULL_REQUESTS "', '" WORKFLOW_INQUIRY "')"

/* The runs by which a person reins a session in. No backlog stands in their way. */
#define CONTROL_RUNS "('" WORKFLOW_CONFIGURE "', '" WORKFLOW_POLICY "')"
/* A session's looks, its controls and its other runs each have a limit of their own. */
#define LIMITED_WITH(given)                                            \
    "(workflow IN " READING_RUNS ") = (" given " IN " READING_RUNS ")" \
    " AND (workflow IN " CONTROL_RUNS ") = (" given " IN " CONTROL_RUNS ")"

#define OF_USERS " FROM runs WHERE finished_at IS NULL AND created_by IS NOT NULL"

/* $8 says whether this run archives the session, which nothing stands in the way of. */
static const char INSERT[] =
    "WITH unfinished AS ("
    "  SELECT id, workflow FROM runs"
    "  WHERE session_id = $4 AND finished_at IS NULL AND created_by IS NOT NULL"
    "), backlog AS ("
    "  SELECT count(*) AS in_all, count(*) FILTER (WHERE created_by = $2) AS of_user" OF_USERS
    "), made AS ("
    "  INSERT INTO runs (id, created_by, fingerprint, session_id, workflow, input)"
    "  SELECT $1, $2, $3, id, $5, $6 FROM sessions WHERE id = $4"
    "    AND ($8 OR (archived_at IS NULL OR $5 IN " READING_RUNS ")"
    "               AND (SELECT count(*) FROM unfinished WHERE " LIMITED_WITH(
        "$5") ") < $9"
              "               AND ($5 IN " CONTROL_RUNS
              " OR (SELECT in_all < $10 AND of_user < $11 FROM backlog)))"
              "  ON CONFLICT (id) DO NOTHING RETURNING id"
              "), noted AS ("
              "  UPDATE sessions SET title = CASE title WHEN '' THEN coalesce($7, '') ELSE title "
              "END,"
              "    archived_at = coalesce(archived_at, CASE WHEN $8 THEN now() END)"
              "  WHERE id = $4 AND EXISTS (SELECT FROM made) AND ($8 OR title = '' AND $7 IS NOT "
              "NULL)"
              ") INSERT INTO inputs (session_id, kind, run_id, created_by)"
              "  SELECT $4, '" INPUT_ROW_CANCEL "', unfinished.id, $2 FROM made, unfinished"
              "    WHERE $8 AND workflow <> $5"
              "  UNION ALL SELECT $4, '" INPUT_ROW_QUEUED "', id, $2 FROM made RETURNING 1";

static const char WHY_NOT_INSERTED[] =
    "SELECT r.id IS NOT NULL, r.fingerprint = $2, s.archived_at IS NOT NULL,"
    "  (SELECT count(*)" OF_USERS " AND session_id = $3 AND " LIMITED_WITH(
        "$4") "),"
              "  (SELECT count(*)" OF_USERS ")"
              " FROM sessions s LEFT JOIN runs r ON r.id = $1 WHERE s.id = $3";

static bool fail_backlog(int64_t in_all, Backlog limits, Error *err) {
    return in_all >= limits.in_all
               ? fail(err, ERR_QUEUE_FULL, "Outboard already has %" PRId64 " unfinished runs",
                      limits.in_all)
               : fail(err, ERR_QUEUE_FULL,
                      "too many runs are unfinished; one user may have %" PRId64, limits.of_a_user);
}

static bool explain_no_insert(PgPool *database, const Creation *creation, const NewRun *run,
                              Backlog limits, Error *err) {
    const char *session = run->session;
    OWNED(PGresult) result =
        pg_query(database, WHY_NOT_INSERTED,
                 PG_PARAMS(pg_text(creation->id), pg_bytes(digest_slice(&creation->fingerprint)),
                           pg_text(session), pg_text(run->workflow)),
                 err);
    if (PQntuples(result) == 0) {
        return result && fail(err, ERR_NOT_FOUND, "there is no session %s", session);
    }
    PgRow row = {result};
    bool exists = pg_next_bool(&row);
    bool same_request = pg_next_bool(&row);
    if (exists) {
        return same_request || fail(err, ERR_KEY_REUSED, KEY_REUSED_WORDS);
    }
    if (pg_next_bool(&row)) {
        return fail(err, ERR_ARCHIVED, "the session has been archived; start a new one");
    }
    if (pg_next_int(&row) >= UNFINISHED_RUNS_MAX) {
        return fail(err, ERR_QUEUE_FULL, "the session already has %d unfinished runs",
                    UNFINISHED_RUNS_MAX);
    }
    return fail_backlog(pg_next_int(&row), limits, err);
}

bool run_check_backlog(PgPool *database, const Creation *creation, Backlog limits, Error *err) {
    OWNED(PGresult) counts =
        pg_query(database,
                 "SELECT count(*), count(*) FILTER (WHERE created_by = $2)" OF_USERS
                 " AND NOT EXISTS (SELECT FROM runs WHERE id = $1)",
                 PG_PARAMS(pg_text(creation->id), pg_text(creation->user)), err);
    if (!counts) {
        return false;
    }
    PgRow row = {counts};
    int64_t in_all = pg_next_int(&row);
    return (in_all < limits.in_all && pg_next_int(&row) < limits.of_a_user) ||
           fail_backlog(in_all, limits, err);
}

bool run_insert(PgPool *database, const Creation *creation, const NewRun *run, Backlog limits,
                Error *err) {
    OWNED(PGresult) made =
        pg_query(database, INSERT,
                 PG_PARAMS(pg_text(creation->id), pg_text(creation->user),
                           pg_bytes(digest_slice(&creation->fingerprint)), pg_text(run->session),
                           pg_text(run->workflow), pg_bytes(run->input), pg_text(run->title),
                           pg_bool(run->archives), pg_int(UNFINISHED_RUNS_MAX),
                           pg_int(limits.in_all), pg_int(limits.of_a_user)),
                 err);
    return made && (PQntuples(made) || explain_no_insert(database, creation, run, limits, err));
}

static void read_run(PgRow *row, Arena *arena, StoredRun *out) {
    *out = (StoredRun){.id = arena_text(arena, pg_next_bytes(row))};
    out->number = pg_next_int(row);
    out->session = arena_text(arena, pg_next_bytes(row));
    out->workflow = arena_text(arena, pg_next_bytes(row));
    out->status = arena_text(arena, pg_next_bytes(row));
    out->error_code = arena_text(arena, pg_next_bytes(row));
    out->error_message = arena_text(arena, pg_next_bytes(row));
    out->created_ms = pg_next_time(row);
    out->started_ms = pg_next_time(row);
    out->finished_ms = pg_next_time(row);
    out->user = arena_text(arena, pg_next_bytes(row));
}

bool run_select(PgPool *database, const char *id, Arena *arena, StoredRun *out, Error *err) {
    OWNED(PGresult) result =
        pg_query(database, "SELECT " COLUMNS ", result FROM runs WHERE id = $1",
                 PG_PARAMS(pg_text(id)), err);
    if (PQntuples(result) == 0) {
        return result && fail(err, ERR_NOT_FOUND, "there is no run %s", id);
    }
    PgRow row = {result};
    read_run(&row, arena, out);
    out->result = arena_copy(arena, pg_next_bytes(&row));
    return true;
}

bool runs_select(PgPool *database, const char *session, int64_t before_number, int64_t limit,
                 Arena *arena, StoredRuns *out, Error *err) {
    OWNED(PGresult) result =
        pg_query(database,
                 "SELECT " COLUMNS " FROM runs WHERE session_id = $1 AND number < $2"
                 " AND created_by IS NOT NULL AND workflow NOT IN " READING_RUNS
                 " ORDER BY number DESC LIMIT $3",
                 PG_PARAMS(pg_text(session), pg_int(before_number), pg_int(limit)), err);
    for (int i = 0; i < PQntuples(result); i++) {
        read_run(&(PgRow){result, i}, arena, ARRAY_PUSH(arena, out));
    }
    return result != NULL;
}

bool run_request_cancel(PgPool *database, const char *id, const char *user, Error *err) {
    OWNED(PGresult) result =
        pg_query(database,
                 "INSERT INTO inputs (session_id, kind, run_id, created_by)"
                 " SELECT session_id, '" INPUT_ROW_CANCEL "', id, $2 FROM runs r"
                 " WHERE id = $1 AND finished_at IS NULL AND NOT EXISTS ("
                 "   SELECT FROM inputs WHERE session_id = r.session_id AND run_id = r.id"
                 "     AND kind = '" INPUT_ROW_CANCEL "')",
                 PG_PARAMS(pg_text(id), pg_text(user)), err);
    return result != NULL;
}
