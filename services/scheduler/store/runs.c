#include "services/scheduler/store/runs.h"

static const char RUN[] = "SELECT session_id, created_by, workflow, status, result, error_code,"
                          "  error_message, finished_at FROM runs WHERE id = $1";

bool run_load(PgPool *database, const char *id, Arena *arena, RunRow *out, Error *err) {
    OWNED(PGresult) found = pg_query(database, RUN, PG_PARAMS(pg_text(id)), err);
    *out = (RunRow){0};
    if (PQntuples(found)) {
        PgRow row = {found};
        out->session = arena_text(arena, pg_next_bytes(&row));
        out->created_by = arena_text(arena, pg_next_bytes(&row));
        out->workflow = arena_text(arena, pg_next_bytes(&row));
        out->status = arena_text(arena, pg_next_bytes(&row));
        out->result = arena_copy(arena, pg_next_bytes(&row));
        out->failure.code = arena_text(arena, pg_next_bytes(&row));
        out->failure.message = arena_text(arena, pg_next_bytes(&row));
        out->finished_ms = pg_next_time(&row);
    }
    return found != NULL;
}

bool dead_letter_load(PgPool *database, const char *run, Arena *arena, const char **session,
                      Slice *letter, Error *err) {
    OWNED(PGresult) dead = pg_query(
        database, "SELECT session_id, remains FROM dead_jobs WHERE run_id = split_part($1, '-', 1)",
        PG_PARAMS(pg_text(run)), err);
    if (!dead) {
        return false;
    }
    if (PQntuples(dead) == 0) {
        return fail(err, ERR_NOT_FOUND, "it has no dead job");
    }
    PgRow row = {dead};
    *session = arena_text(arena, pg_next_bytes(&row));
    *letter = arena_copy(arena, pg_next_bytes(&row));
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
