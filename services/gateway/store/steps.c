#include "proto/session/open_runs.h"
#include "services/gateway/store/store.h"

/*
 * The open steps come as parameters, from open runs that were read earlier. One that has ended
 * since is in both, and its row wins. A child's id is its parent's, a hyphen and a number.
 */
static const char PAGE[] =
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

static bool read_open(PgPool *database, const char *id, Arena *arena, OpenSteps *open, Error *err) {
    OWNED(PGresult) result =
        pg_query(database,
                 "SELECT ledger FROM runs r JOIN sessions s ON s.id = r.session_id WHERE r.id = $1",
                 PG_PARAMS(pg_text(id)), err);
    if (PQntuples(result) == 0) {
        return result && fail(err, ERR_NOT_FOUND, "there is no run %s", id);
    }
    const OpenRuns *open_runs =
        wire_decode(arena, &WIRE_OPEN_RUNS, pg_next_bytes(&(PgRow){result}), err);
    if (!open_runs) {
        return false;
    }
    Slice children = slice_of(arena_printf(arena, "%s-", id));
    EACH (run, open_runs->runs) {
        if (text_equal(run->id, id) || slice_starts_with(slice_of(run->id), children)) {
            add_open(open, run);
        }
    }
    return true;
}

bool steps_select(PgPool *database, const char *run, int64_t skipped, int64_t limit, Arena *arena,
                  StoredSteps *out, Error *err) {
    SCOPED(OpenSteps) open = {{PG_TEXT}, {PG_INT}, {PG_TEXT}, {PG_INT}, {PG_TIME}, {PG_TEXT}};
    if (!read_open(database, run, arena, &open, err)) {
        return false;
    }
    OWNED(PGresult) result =
        pg_query(database, PAGE,
                 PG_PARAMS(pg_text(run), pg_array(&open.run), pg_array(&open.number),
                           pg_array(&open.kind), pg_array(&open.attempts), pg_array(&open.created),
                           pg_array(&open.status), pg_int(skipped), pg_int(limit)),
                 err);
    for (int i = 0; i < PQntuples(result); i++) {
        PgRow row = {result, i};
        StoredStep *step = ARRAY_PUSH(arena, out);
        step->run = arena_text(arena, pg_next_bytes(&row));
        step->number = pg_next_int(&row);
        step->kind = arena_text(arena, pg_next_bytes(&row));
        step->attempts = pg_next_int(&row);
        step->worker = arena_text(arena, pg_next_bytes(&row));
        step->error_code = arena_text(arena, pg_next_bytes(&row));
        step->error_message = arena_text(arena, pg_next_bytes(&row));
        step->created_ms = pg_next_time(&row);
        step->started_ms = pg_next_time(&row);
        step->finished_ms = pg_next_time(&row);
        step->status = arena_text(arena, pg_next_bytes(&row));
    }
    return result != NULL;
}
