#include "services/scheduler/audit/deletion.h"

#include "common/base/log.h"
#include "proto/messages/inventory.h"
#include "proto/messages/skills.h"
#include "proto/session/inputs.h"
#include "services/scheduler/audit/admin_log.h"
#include "services/scheduler/placement/nudge.h"
#include "services/scheduler/workflows/workflows.h"

#define LOOK_EVERY_MS 500
/* While somebody is probably waiting for one. */
#define HURRIED_EVERY_MS 50
#define RETAIN_EVERY_MS HOUR_MS
#define AT_ONCE 64

/* A snapshot that a user took, or a template, keeps its session until it has expired. */
static const char DOOM_UNUSED[] =
    "WITH doomed AS ("
    "  UPDATE sessions s SET archived_at = coalesce(archived_at, now())"
    "  WHERE updated_at < now() - $1 * interval '1 day'"
    "    AND (sandbox_name IS NULL OR archived_at IS NOT NULL)"
    "    AND NOT EXISTS (SELECT FROM runs WHERE session_id = s.id AND finished_at IS NULL)"
    "    AND NOT EXISTS (SELECT FROM snapshots WHERE session_id = s.id AND expires_at > now()"
    "                      AND kind <> '" SNAPSHOT_CHECKPOINT "')"
    "  RETURNING id"
    ") INSERT INTO deletions (session_id, done_by, reason)"
    "  SELECT id, 'outboard', 'retention' FROM doomed ON CONFLICT DO NOTHING";

/* Those that wait for a run come last, so that they hold no other up. */
static const char DOOMED[] =
    "SELECT s.id, s.version, s.state, d.created_at > now() - interval '10 s',"
    "  EXISTS (SELECT FROM runs WHERE session_id = s.id AND finished_at IS NULL) AS busy"
    " FROM deletions d, LATERAL (SELECT * FROM sessions WHERE id = d.session_id OFFSET 0) s"
    " ORDER BY busy, d.created_at DESC LIMIT $1";

static const char CANCEL_RUNS[] =
    "INSERT INTO inputs (session_id, kind, run_id, created_by)"
    " SELECT session_id, '" INPUT_ROW_CANCEL
    "', id, done_by FROM runs JOIN deletions USING (session_id)"
    " WHERE session_id = $1 AND finished_at IS NULL AND parent_id IS NULL AND workflow <> $2"
    "   AND NOT EXISTS (SELECT FROM inputs WHERE session_id = $1) RETURNING 1";

static const char STARTS[] = "SELECT payload FROM events WHERE session_id = $1"
                             " AND type = 'sandbox.started' ORDER BY seq";

/* The last start of each sandbox that it has had, by the sandbox's id. */
static json_t *sandboxes_of(PgPool *database, const char *session, Error *err) {
    OWNED(PGresult) starts = pg_query(database, STARTS, PG_PARAMS(pg_text(session)), err);
    json_t *sandboxes = starts ? json_object() : NULL;
    for (int i = 0; i < PQntuples(starts); i++) {
        OWNED(json_t) event = json_parse(pg_next_bytes(&(PgRow){starts, i}), IGNORE_ERROR);
        json_object_set(sandboxes, json_text_at(event, "data.sandbox_id"), json_at(event, "data"));
    }
    return sandboxes;
}

/* What these signals miss, the inventory finds by its tombstone. */
static void evict(Queue *queue, json_t *sandboxes) {
    const char *id = NULL;
    json_t *start = NULL;
    json_object_foreach (sandboxes, id, start) {
        SCOPED(Arena) arena = {0};
        Eviction target = {id, json_int_at(start, "incarnation")};
        queue_post(
            queue, arena_printf(&arena, SIGNALS_STREAM_PREFIX "%s", json_text_at(start, "driver")),
            &(Envelope){SIGNAL_REMOVE, .body = wire_encode_in(&arena, &WIRE_EVICTION, &target)});
    }
}

static bool remove_session(const EngineSpec *spec, const char *id, int64_t version, Error *err) {
    OWNED(json_t) sandboxes = sandboxes_of(spec->database, id, err);
    OWNED(PGresult) removed = sandboxes ? pg_query(spec->database, "SELECT remove_session($1, $2)",
                                                   PG_PARAMS(pg_text(id), pg_int(version)), err)
                                        : NULL;
    if (!removed || !pg_next_bool(&(PgRow){removed})) {
        return removed != NULL;
    }
    log_info("deleted session %s", id);
    evict(spec->queue, sandboxes);
    skills_forget(spec->queue->redis, id);
    return admin_log_catch_up(spec, err);
}

static bool cancel_runs(const EngineSpec *spec, const char *id, Error *err) {
    OWNED(PGresult) asked = pg_query(spec->database, CANCEL_RUNS,
                                     PG_PARAMS(pg_text(id), pg_text(VACATE_WORKFLOW.name)), err);
    if (PQntuples(asked)) {
        queue_wake(spec->queue, id);
    }
    return asked != NULL;
}

static bool advance(const EngineSpec *spec, PgRow row, bool *hurried, Error *err) {
    SCOPED(Arena) arena = {0};
    const char *id = pg_next_text(&row);
    int64_t version = pg_next_int(&row);
    const SessionState *state = session_decode(&arena, pg_next_bytes(&row), IGNORE_ERROR);
    *hurried |= pg_next_bool(&row);
    if (state && pg_next_bool(&row)) {
        return cancel_runs(spec, id, err);
    }
    if (state && text_equal(state->sandbox.state, SANDBOX_RUNNING)) {
        Nudges nudges = {0};
        nudge_add(&arena, &nudges, id, version, &VACATE_WORKFLOW, NULL);
        return nudges_send(spec->database, spec->queue, nudges, err);
    }
    return remove_session(spec, id, version, err);
}

static bool advance_all(const EngineSpec *spec, bool *hurried, Error *err) {
    OWNED(PGresult) doomed = pg_query(spec->database, DOOMED, PG_PARAMS(pg_int(AT_ONCE)), err);
    bool done = doomed != NULL;
    for (int i = 0; i < PQntuples(doomed); i++) {
        done &= advance(spec, (PgRow){doomed, i}, hurried, err);
    }
    return done;
}

static bool retain(const Deleter *deleter, Deadline *next, Error *err) {
    if (!deleter->retention_days || deadline_left_ms(*next) > 0) {
        return true;
    }
    OWNED(PGresult) doomed = pg_query(deleter->spec->database, DOOM_UNUSED,
                                      PG_PARAMS(pg_int(deleter->retention_days)), err);
    *next = deadline_in(doomed ? RETAIN_EVERY_MS : MINUTE_MS);
    return doomed != NULL;
}

void deletions_keep(void *arg) {
    const Deleter *deleter = arg;
    Deadline next_retention = deadline_in(0);
    bool hurried = false;
    do {
        Error err;
        hurried = false;
        if (!retain(deleter, &next_retention, &err) ||
            !advance_all(deleter->spec, &hurried, &err)) {
            log_failure(&err, "cannot delete sessions");
            hurried = false;
        }
    } while (fiber_sleep(hurried ? HURRIED_EVERY_MS : LOOK_EVERY_MS, IGNORE_ERROR));
}
