#include "services/scheduler/store/runs.h"

#include "common/pg/rows.h"
#include "proto/session/inputs.h"

#include <inttypes.h>

static const char RUN[] = "SELECT session_id, created_by, workflow, status, result, error_code,"
                          "  error_message, finished_at FROM runs WHERE id = $1";

bool run_load(PgPool *database, const char *id, Arena *arena, RunRow *out, Error *err) {
    OWNED(PGresult) found = pg_query(database, RUN, PG_PARAMS(pg_text(id)), err);
    *out = (RunRow){0};
    if (PQntuples(found)) {
        PgRow row = {found};
        out->session = row_text(&row, arena);
        out->created_by = row_text(&row, arena);
        out->workflow = row_text(&row, arena);
        out->status = row_text(&row, arena);
        out->result = row_bytes(&row, arena);
        out->failure.code = row_text(&row, arena);
        out->failure.message = row_text(&row, arena);
        out->finished_ms = pg_next_time(&row);
    }
    return found != NULL;
}

bool dead_letter_load(PgPool *database, const char *run, Arena *arena, const char **session,
                      Slice *letter, Error *err) {
    OWNED(PGresult) dead = pg_query(
        database, "SELECT session_id, remains FROM dead_jobs WHERE run_id = split_part($1, '-', 1)",
        PG_PARAMS(pg_text(run)), err);
    if (!has_row((Db){.err = err}, dead, ERR_NOT_FOUND, "it has no dead job")) {
        return false;
    }
    PgRow row = {dead};
    *session = row_text(&row, arena);
    *letter = row_bytes(&row, arena);
    return true;
}

static PGresult *query_step(PgPool *database, const char *sql, const Envelope *step, Error *err) {
    return pg_query(database, sql,
                    PG_PARAMS(pg_text(step->session), pg_text(step->run), pg_int(step->step)), err);
}

bool mcp_call_look_up(PgPool *database, const Envelope *step, bool *sent, Error *err) {
    OWNED(PGresult) found = query_step(
        database, "SELECT FROM mcp_calls WHERE session_id = $1 AND run_id = $2 AND step = $3", step,
        err);
    *sent = PQntuples(found) > 0;
    return found != NULL;
}

bool mcp_call_claim(PgPool *database, const Envelope *step, bool *sent, Error *err) {
    OWNED(PGresult) made = query_step(
        database, "INSERT INTO mcp_calls VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING 1",
        step, err);
    *sent = PQntuples(made) == 0;
    return made != NULL;
}

static const char INSERT[] =
    "WITH made AS ("
    "  INSERT INTO runs (session_id, id, workflow, input)"
    "  SELECT n.* FROM unnest($1, $2, $3, $4) AS n (session_id, id, workflow)"
    "  WHERE NOT EXISTS (SELECT FROM runs r WHERE r.session_id = n.session_id"
    "                      AND r.finished_at IS NULL AND r.workflow = n.workflow)"
    "  ORDER BY n.id ON CONFLICT (id) DO NOTHING RETURNING session_id, id"
    ") INSERT INTO inputs (session_id, kind, run_id, created_by)"
    "  SELECT session_id, '" INPUT_ROW_QUEUED "', id, 'outboard' FROM made RETURNING session_id";

void system_run_add(Arena *arena, SystemRuns *system_runs, const char *session, int64_t version,
                    const Workflow *workflow, const void *input) {
    const char *occasion =
        arena_printf(arena, "%s %" PRId64 " %s", session, version, workflow->name);
    *ARRAY_PUSH(arena, system_runs) =
        (SystemRun){session, id_make(arena, "run", sha256(slice_of(occasion))), workflow->name,
                    wire_encode_in(arena, workflow->input, input)};
}

bool system_runs_queue(PgPool *database, Queue *queue, SystemRuns system_runs, Error *err) {
    if (system_runs.count == 0) {
        return true;
    }
    SCOPED(PgArray) sessions = {PG_TEXT};
    SCOPED(PgArray) runs = {PG_TEXT};
    SCOPED(PgArray) workflows = {PG_TEXT};
    SCOPED(PgArray) inputs = {PG_BYTES};
    EACH (run, system_runs) {
        pg_array_add(&sessions, pg_text(run->session));
        pg_array_add(&runs, pg_text(run->run));
        pg_array_add(&workflows, pg_text(run->workflow));
        pg_array_add(&inputs, pg_bytes(run->input));
    }
    OWNED(PGresult) made = pg_query(
        database, INSERT,
        PG_PARAMS(pg_array(&sessions), pg_array(&runs), pg_array(&workflows), pg_array(&inputs)),
        err);
    ROW_EACH (row, made) {
        queue_wake(queue, pg_next_text(&row));
    }
    return made != NULL;
}
