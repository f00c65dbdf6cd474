#include "services/gateway/store/runs.h"

#include "proto/messages/forge_runs.h"
#include "proto/session/open_runs.h"
#include "services/shared/index.h"

#include <inttypes.h>

#define COLUMNS                                                                         \
    "id, number, session_id, workflow, status, error_code, error_message, created_at, " \
    "started_at, finished_at, created_by"

/* These runs change nothing, and nobody asked for them as such. */
#define READING_RUNS "('" WORKFLOW_DIFF "', '" WORKFLOW_PULL_REQUESTS "', '" WORKFLOW_INQUIRY "')"

/* A person restricts a session with these runs, so no backlog stands in their way. */
#define CONTROL_RUNS "('" WORKFLOW_CONFIGURE "', '" WORKFLOW_POLICY "')"
/* A session's reading runs, its control runs and its other runs each have a limit of their own. */
#define SAME_LIMIT                                                   \
    " (workflow IN " READING_RUNS ") = ($5 IN " READING_RUNS ") AND" \
    " (workflow IN " CONTROL_RUNS ") = ($5 IN " CONTROL_RUNS ")"

#define OF_USERS " FROM runs WHERE finished_at IS NULL AND created_by IS NOT NULL"
#define TURNS                                                                         \
    "SELECT id FROM runs WHERE session_id = $1 AND parent_id IS NULL AND workflow = " \
    "'" WORKFLOW_AGENT "'"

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
    "      AND (SELECT count(*) FROM unfinished WHERE" SAME_LIMIT ") < $9"
    "      AND ($5 IN " CONTROL_RUNS " OR (SELECT in_all < $10 AND of_user < $11 FROM backlog)))"
    "  ON CONFLICT (id) DO NOTHING RETURNING id"
    "), noted AS ("
    "  UPDATE sessions SET title = CASE title WHEN '' THEN coalesce($7, '') ELSE title END,"
    "    archived_at = coalesce(archived_at, CASE WHEN $8 THEN now() END)"
    "  WHERE id = $4 AND EXISTS (SELECT FROM made) AND ($8 OR title = '' AND $7 IS NOT NULL)"
    ") INSERT INTO inputs (session_id, kind, run_id, created_by)"
    "  SELECT $4, '" INPUT_ROW_CANCEL "', unfinished.id, $2 FROM made, unfinished"
    "    WHERE $8 AND workflow <> $5"
    "  UNION ALL SELECT $4, '" INPUT_ROW_QUEUED "', id, $2 FROM made RETURNING 1";

/* It takes the first five parameters of INSERT. */
static const char WHY_NOT_INSERTED[] =
    "SELECT r.id IS NOT NULL, r.fingerprint = $3, s.archived_at IS NOT NULL,"
    "  (SELECT count(*)" OF_USERS " AND session_id = $4 AND" SAME_LIMIT "),"
    "  (SELECT count(*)" OF_USERS ")"
    " FROM sessions s LEFT JOIN runs r ON r.id = $1 WHERE s.id = $4";

static bool fail_backlog(int64_t in_all, Backlog limits, Error *err) {
    if (in_all >= limits.in_all) {
        return fail(err, ERR_QUEUE_FULL, "Outboard already has %" PRId64 " unfinished runs",
                    limits.in_all);
    }
    return fail(err, ERR_QUEUE_FULL, "too many runs are unfinished; one user may have %" PRId64,
                limits.of_a_user);
}

static bool explain_no_insert(Db db, const Creation *creation, const NewRun *run, Backlog limits) {
    const char *session = run->session;
    OWNED(PGresult) result = sql_query(db, WHY_NOT_INSERTED,
                                       PG_PARAMS(pg_text(creation->id), pg_text(creation->user),
                                                 pg_bytes(digest_slice(&creation->fingerprint)),
                                                 pg_text(session), pg_text(run->workflow)));
    if (!has_row(db, result, ERR_NOT_FOUND, "there is no session %s", session)) {
        return false;
    }
    PgRow row = {result};
    bool exists = pg_next_bool(&row);
    bool same_request = pg_next_bool(&row);
    if (exists && same_request) {
        return true;
    }
    if (exists) {
        return fail(db.err, ERR_KEY_REUSED, KEY_REUSED_WORDS);
    }
    if (pg_next_bool(&row)) {
        return fail(db.err, ERR_ARCHIVED, "the session has been archived; start a new one");
    }
    if (pg_next_int(&row) >= UNFINISHED_RUNS_MAX) {
        return fail(db.err, ERR_QUEUE_FULL, "the session already has %d unfinished runs",
                    UNFINISHED_RUNS_MAX);
    }
    return fail_backlog(pg_next_int(&row), limits, db.err);
}

bool run_check_backlog(Db db, const Creation *creation, Backlog limits) {
    OWNED(PGresult) counts =
        sql_query(db,
                  "SELECT count(*), count(*) FILTER (WHERE created_by = $2)" OF_USERS
                  " AND NOT EXISTS (SELECT FROM runs WHERE id = $1)",
                  PG_PARAMS(pg_text(creation->id), pg_text(creation->user)));
    if (!counts) {
        return false;
    }
    PgRow row = {counts};
    int64_t in_all = pg_next_int(&row);
    if (in_all >= limits.in_all || pg_next_int(&row) >= limits.of_a_user) {
        return fail_backlog(in_all, limits, db.err);
    }
    return true;
}

bool run_insert(Db db, const Creation *creation, const NewRun *run, Backlog limits) {
    Slice input = run->input_type ? wire_encode_in(db.arena, run->input_type, run->input) : S("");
    OWNED(PGresult) made =
        sql_query(db, INSERT,
                  PG_PARAMS(pg_text(creation->id), pg_text(creation->user),
                            pg_bytes(digest_slice(&creation->fingerprint)), pg_text(run->session),
                            pg_text(run->workflow), pg_bytes(input), pg_text(run->title),
                            pg_bool(run->archives), pg_int(UNFINISHED_RUNS_MAX),
                            pg_int(limits.in_all), pg_int(limits.of_a_user)));
    return made && (PQntuples(made) || explain_no_insert(db, creation, run, limits));
}

static void read_run(PgRow *row, Arena *arena, StoredRun *out) {
    *out = (StoredRun){.id = row_text(row, arena)};
    out->number = pg_next_int(row);
    out->session = row_text(row, arena);
    out->workflow = row_text(row, arena);
    out->status = row_text(row, arena);
    out->error_code = row_text(row, arena);
    out->error_message = row_text(row, arena);
    out->created_ms = pg_next_time(row);
    out->started_ms = pg_next_time(row);
    out->finished_ms = pg_next_time(row);
    out->user = row_text(row, arena);
}

bool run_select(Db db, const char *id, StoredRun *out) {
    OWNED(PGresult) result =
        sql_query(db, "SELECT " COLUMNS ", result FROM runs WHERE id = $1", PG_PARAMS(pg_text(id)));
    if (!has_row(db, result, ERR_NOT_FOUND, "there is no run %s", id)) {
        return false;
    }
    PgRow row = {result};
    read_run(&row, db.arena, out);
    out->result = row_bytes(&row, db.arena);
    return true;
}

bool runs_select(Db db, const char *session, int64_t before_number, int64_t limit,
                 StoredRuns *out) {
    OWNED(PGresult) result =
        sql_query(db,
                  "SELECT " COLUMNS " FROM runs WHERE session_id = $1 AND number < $2"
                  " AND created_by IS NOT NULL AND workflow NOT IN " READING_RUNS
                  " ORDER BY number DESC LIMIT $3",
                  PG_PARAMS(pg_text(session), pg_int(before_number), pg_int(limit)));
    for (int i = 0; i < PQntuples(result); i++) {
        read_run(&(PgRow){result, i}, db.arena, ARRAY_PUSH(db.arena, out));
    }
    return result != NULL;
}

bool run_request_cancel(Db db, const char *id, const char *user) {
    return sql_run(db,
                   "INSERT INTO inputs (session_id, kind, run_id, created_by)"
                   " SELECT session_id, '" INPUT_ROW_CANCEL "', id, $2 FROM runs r"
                   " WHERE id = $1 AND finished_at IS NULL AND NOT EXISTS ("
                   "   SELECT FROM inputs WHERE session_id = r.session_id AND run_id = r.id"
                   "     AND kind = '" INPUT_ROW_CANCEL "')",
                   PG_PARAMS(pg_text(id), pg_text(user)));
}

bool turns_select_last(Db db, const char *session, Strings *out) {
    return sql_texts(db, TURNS " ORDER BY number DESC LIMIT 2", PG_PARAMS(pg_text(session)), out);
}

bool turn_select_open(Db db, const char *session, const char **id) {
    return sql_text(db, TURNS " AND finished_at IS NULL ORDER BY number DESC LIMIT 1",
                    PG_PARAMS(pg_text(session)), id);
}

/*
 * The newest go first, so that cancelling one never lets the next begin. A message that steers has
 * ended its own run and cannot be taken back, so the turn that it joined is cancelled instead.
 */
bool inactive_users_cancel_runs(Db db, const char *by, Strings *sessions) {
    static const char SQL[] =
        "WITH open AS (SELECT id, number, session_id, workflow, created_by"
        "  FROM runs WHERE finished_at IS NULL),"
        " authors AS (SELECT id, created_by FROM open UNION ALL"
        "  SELECT r.id, steering.created_by FROM open r, LATERAL ("
        "    SELECT (SELECT created_by FROM runs WHERE id = run_id) FROM event_references"
        "    WHERE session_id = r.session_id AND kind = '" REFERENCE_JOINED_RUN "'"
        "      AND target = r.id OFFSET 0) steering),"
        " asked AS (INSERT INTO inputs (session_id, kind, run_id, created_by)"
        "  SELECT session_id, '" INPUT_ROW_CANCEL "', r.id, $1 FROM open r"
        "  WHERE workflow NOT IN ('" WORKFLOW_ARCHIVE "', '" WORKFLOW_HIBERNATE "')"
        "    AND id IN (SELECT a.id FROM authors a JOIN users u ON u.id = a.created_by"
        "      WHERE NOT EXISTS (SELECT FROM active_users WHERE id = u.id))"
        "    AND NOT EXISTS (SELECT FROM inputs WHERE session_id = r.session_id AND run_id = r.id"
        "      AND kind = '" INPUT_ROW_CANCEL "')"
        "  ORDER BY r.number DESC RETURNING session_id)"
        " SELECT DISTINCT session_id FROM asked";
    return sql_texts(db, SQL, PG_PARAMS(pg_text(by)), sessions);
}

/*
 * The open steps come as parameters, from open runs that were read earlier. One that has ended
 * since is in both, and its row wins. A child's id is its parent's, a hyphen and a number.
 */
static const char STEPS[] =
    "SELECT run_id, number, kind, attempts, worker, error_code, error_message, created_at,"
    "       started_at, finished_at,"
    "       CASE WHEN error_code IS NULL THEN 'succeeded'"
    "            WHEN error_code = '" ERR_CANCELLED "' THEN 'cancelled' ELSE 'failed' END"
    "  FROM steps WHERE run_id >= $1 AND run_id < $1 || '.'"
    "    AND (run_id = $1 OR starts_with(run_id, $1 || '-'))"
    " UNION ALL SELECT run_id, number, kind, attempts, NULL, NULL, NULL, created_at,"
    "       NULL, NULL, status"
    "  FROM unnest($2, $3, $4, $5, $6, $7)"
    "    AS o (run_id, number, kind, attempts, created_at, status)"
    "  WHERE NOT EXISTS (SELECT FROM steps WHERE run_id = o.run_id AND number = o.number)"
    " ORDER BY created_at, finished_at, run_id DESC, number OFFSET $8 LIMIT $9";

typedef struct {
    PgArray run, number, kind, attempts, created, status;
} OpenSteps;

static void open_steps_free(OpenSteps *open) {
    pg_array_free(&open->run);
    pg_array_free(&open->number);
    pg_array_free(&open->kind);
    pg_array_free(&open->attempts);
    pg_array_free(&open->created);
    pg_array_free(&open->status);
}
DEFINE_SCOPED(OpenSteps, open_steps_free)

static void add_open(OpenSteps *open, const Run *run) {
    EACH (step, run->steps) {
        const char *status = step->cancelling              ? "cancelling"
                             : step->phase == STEP_HELD    ? "held"
                             : step->phase == STEP_DELAYED ? "retrying"
                                                           : "sent";
        pg_array_add(&open->run, pg_text(run->id));
        pg_array_add(&open->number, pg_int(step->number));
        pg_array_add(&open->kind, pg_text(step->kind));
        pg_array_add(&open->attempts, pg_int(step->attempt));
        pg_array_add(&open->created, pg_time(step->created_ms));
        pg_array_add(&open->status, pg_text(status));
    }
}

static bool read_open(Db db, const char *id, OpenSteps *open) {
    OWNED(PGresult) result = sql_query(
        db, "SELECT ledger FROM runs r JOIN sessions s ON s.id = r.session_id WHERE r.id = $1",
        PG_PARAMS(pg_text(id)));
    if (!has_row(db, result, ERR_NOT_FOUND, "there is no run %s", id)) {
        return false;
    }
    const OpenRuns *open_runs =
        wire_decode(db.arena, &WIRE_OPEN_RUNS, pg_next_bytes(&(PgRow){result}), db.err);
    if (!open_runs) {
        return false;
    }
    Slice children = slice_of(arena_printf(db.arena, "%s-", id));
    EACH (run, open_runs->runs) {
        if (text_equal(run->id, id) || slice_starts_with(slice_of(run->id), children)) {
            add_open(open, run);
        }
    }
    return true;
}

bool steps_select(Db db, const char *run, int64_t skipped, int64_t limit, StoredSteps *out) {
    SCOPED(OpenSteps) open = {{PG_TEXT}, {PG_INT}, {PG_TEXT}, {PG_INT}, {PG_TIME}, {PG_TEXT}};
    if (!read_open(db, run, &open)) {
        return false;
    }
    OWNED(PGresult) result =
        sql_query(db, STEPS,
                  PG_PARAMS(pg_text(run), pg_array(&open.run), pg_array(&open.number),
                            pg_array(&open.kind), pg_array(&open.attempts), pg_array(&open.created),
                            pg_array(&open.status), pg_int(skipped), pg_int(limit)));
    for (int i = 0; i < PQntuples(result); i++) {
        PgRow row = {result, i};
        StoredStep *step = ARRAY_PUSH(db.arena, out);
        step->run = row_text(&row, db.arena);
        step->number = pg_next_int(&row);
        step->kind = row_text(&row, db.arena);
        step->attempts = pg_next_int(&row);
        step->worker = row_text(&row, db.arena);
        step->error_code = row_text(&row, db.arena);
        step->error_message = row_text(&row, db.arena);
        step->created_ms = pg_next_time(&row);
        step->started_ms = pg_next_time(&row);
        step->finished_ms = pg_next_time(&row);
        step->status = row_text(&row, db.arena);
    }
    return result != NULL;
}
