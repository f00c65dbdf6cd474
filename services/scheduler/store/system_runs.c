#include "services/scheduler/store/system_runs.h"

#include "common/crypto/hash.h"
#include "proto/session/inputs.h"

#include <inttypes.h>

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
    for (int i = 0; i < PQntuples(made); i++) {
        queue_wake(queue, pg_next_text(&(PgRow){made, i}));
    }
    return made != NULL;
}
