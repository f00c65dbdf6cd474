#include "services/scheduler/store/operator_views.h"

#include "services/shared/operator.h"

#define OPEN_RUNS "FROM runs WHERE finished_at IS NULL AND created_by IS NOT NULL"
#define MS(column) "(extract(epoch FROM " column ") * 1000)::bigint::text"

/* A stamp is a count, and something that changes when the rows do. */
static const char SUMMARY[] =
    "SELECT (SELECT coalesce(max(seq), 0) FROM admin_events),"
    "  (SELECT string_agg(name, ' ') FROM switches),"
    "  (SELECT concat(count(*), ' ', max(died_at)) FROM dead_jobs),"
    "  (SELECT concat(count(*), ' ', sum(hashtext(id || status))) " OPEN_RUNS ")";

/* Each column becomes a field. An outsize request is left out, as it is only there to be read. */
static const char DEAD[] =
    "SELECT '1' AS v, kind, session_id AS session, job_run_id AS run, step::text,"
    "  attempts::text AS attempt, error_message AS error, " MS(
        "died_at") " AS since_ms,"
                   "  CASE WHEN length(request) <= 65536 THEN request END AS body"
                   " FROM dead_jobs ORDER BY died_at DESC LIMIT $1";

static const char RUNS[] = "SELECT id AS run, session_id AS session, workflow AS kind, status, " MS(
    "created_at") " AS since_ms " OPEN_RUNS " ORDER BY number + 0 LIMIT $1";

static bool mirror(PgPool *database, Queue *queue, const char *stream, const char *stamp,
                   const char *sql, Error *err) {
    if (!queue_mirror_is_stale(queue, stream, stamp)) {
        return true;
    }
    OWNED(PGresult) result = pg_query(database, sql, PG_PARAMS(pg_int(MIRROR_ENTRIES_MAX)), err);
    if (!result) {
        return false;
    }
    SCOPED(Arena) arena = {0};
    MirrorEntries entries = {0};
    for (int i = 0; i < PQntuples(result); i++) {
        Slices *entry = ARRAY_PUSH(&arena, &entries);
        for (PgRow row = {result, i}; row.column < PQnfields(result);) {
            *ARRAY_PUSH(&arena, entry) = slice_of(PQfname(result, row.column));
            *ARRAY_PUSH(&arena, entry) = pg_next_bytes(&row);
        }
    }
    queue_mirror(queue, stream, stamp, entries);
    return true;
}

bool operator_views_refresh(PgPool *database, Queue *queue, Error *err) {
    OWNED(PGresult) summary = pg_query(database, SUMMARY, PG_NO_PARAMS, err);
    if (!summary) {
        return false;
    }
    SCOPED(Arena) arena = {0};
    PgRow row = {summary};
    int64_t seq = pg_next_int(&row);
    queue_switch(queue, seq, strings_split(&arena, pg_next_bytes(&row), ' '));
    const char *dead_stamp = pg_next_text(&row);
    return mirror(database, queue, DEAD_STREAM, dead_stamp, DEAD, err) &&
           mirror(database, queue, RUNS_STREAM, pg_next_text(&row), RUNS, err);
}
