#include "services/scheduler/placement/upkeep.h"

#include "common/base/log.h"
#include "common/queue/consumer.h"
#include "proto/messages/inventory.h"
#include "proto/messages/sandbox_jobs.h"
#include "services/scheduler/placement/discard.h"
#include "services/scheduler/placement/nudge.h"
#include "services/scheduler/workflows/workflows.h"

#define EXPIRE_EVERY_MS HOUR_MS
#define EXPIRE_RETRY_MS MINUTE_MS
#define EXPIRED_AT_ONCE 1000

/* A sandbox's id is "sbx", the id of the run that made it without its "run", and perhaps more. */
static const char SESSIONS_OF[] =
    "SELECT s.id, s.version, s.state, t.id IS NOT NULL"
    " FROM unnest($1) WITH ORDINALITY AS h (id, place)"
    " LEFT JOIN tombstones t ON t.id = 'run_' || split_part(h.id, '_', 2)"
    " LEFT JOIN runs r ON r.id = 'run_' || split_part(h.id, '_', 2)"
    " LEFT JOIN sessions s ON s.id = r.session_id ORDER BY place";

/* A checkpoint that a session could fall back on is renewed, until a term after its archiving. */
static const char EXPIRE_SNAPSHOTS[] =
    "WITH due AS ("
    "  SELECT n.id, n.expires_at <= now() AS past, renewal, n.kind = '" SNAPSHOT_CHECKPOINT "'"
    "    AND renewal > now() + interval '2 hours'"
    "    AND position(convert_to(n.reference, 'UTF8') IN s.state) > 0 AS needed"
    "  FROM snapshots n JOIN sessions s ON s.id = n.session_id,"
    "    LATERAL (SELECT coalesce(s.archived_at, now()) + $2 * interval '1 ms' AS renewal) r"
    "  WHERE n.expires_at < now() + interval '2 hours' ORDER BY n.expires_at LIMIT $1"
    "  FOR UPDATE OF n SKIP LOCKED"
    "), renewed AS ("
    "  UPDATE snapshots n SET expires_at = renewal"
    "  FROM due WHERE n.id = due.id AND needed RETURNING 1"
    "), expired AS ("
    "  DELETE FROM snapshots n USING due WHERE n.id = due.id AND past AND NOT needed RETURNING 1"
    ") SELECT FROM renewed UNION ALL SELECT FROM expired";

/* They get a day, for the sandboxes that have started from one and not yet saved themselves. */
static const char RETIRE_TEMPLATES[] =
    "UPDATE snapshots SET expires_at = least(expires_at, now() + interval '1 day') WHERE id IN ("
    "  SELECT id FROM ("
    "    SELECT *, row_number() OVER (PARTITION BY kind, name, provider ORDER BY number DESC) AS "
    "age"
    "    FROM snapshots WHERE name IS NOT NULL) t"
    "  WHERE age > CASE kind WHEN '" SNAPSHOT_IMAGE "' THEN 10 ELSE 3 END"
    "    AND NOT EXISTS (SELECT FROM image_overrides WHERE (name, version) = (t.name, t.version)))";

static const char EXPIRE_DEAD_JOBS[] =
    "DELETE FROM given_up WHERE died_at < now() - interval '30 days'";

static bool takes_room(const SandboxState *sandbox) {
    return text_equal(sandbox->state, SANDBOX_RUNNING) ||
           text_equal(sandbox->state, SANDBOX_STARTING) ||
           text_equal(sandbox->state, SANDBOX_WAITING);
}

/* Files that no session is known to own are never removed, as the database may be the wrong one. */
static const char *signal_for(const InventoryItem *held, const char *driver,
                              const SessionState *session, bool deleted) {
    if (!session) {
        return held->running ? SIGNAL_STOP : deleted ? SIGNAL_REMOVE : NULL;
    }
    const SandboxState *sandbox = &session->sandbox;
    bool own = text_equal(sandbox->id, held->id) &&
               (!*sandbox->driver || text_equal(sandbox->driver, driver));
    if (own && (takes_room(sandbox) || !*sandbox->driver)) {
        return NULL;
    }
    if (held->running) {
        return SIGNAL_STOP;
    }
    bool present = session_root(session)->present;
    bool needed = own && !sandbox->saved_whole && present;
    return (held->stale && !needed) || (session->archived && !present) ? SIGNAL_REMOVE : NULL;
}

/* For what the placer cannot see: a sandbox that has died, or whose files are still unsaved. */
static void nudge_for(Arena *arena, Nudges *nudges, const char *id, int64_t version,
                      const InventoryItem *held, const SessionState *session) {
    const SandboxState *sandbox = &session->sandbox;
    bool runs = text_equal(sandbox->state, SANDBOX_RUNNING);
    bool unsaved = text_equal(sandbox->state, SANDBOX_STOPPED) && !session->archived;
    if (!text_equal(sandbox->id, held->id) || sandbox->incarnation != held->incarnation) {
        return;
    }
    if (!held->running && (runs || unsaved)) {
        nudge_add(arena, nudges, id, version, &SLEEP_WORKFLOW,
                  &(SleepInput){"found_stopped", true, session->used_ms});
    }
}

static void send_signal(Queue *queue, const char *driver, const char *kind,
                        const InventoryItem *held, const SessionState *session) {
    SCOPED(Arena) arena = {0};
    const SandboxState *sandbox = session ? &session->sandbox : NULL;
    bool last_copy = sandbox && text_equal(sandbox->id, held->id) && sandbox->checkpoints.count;
    Eviction target = {held->id, held->incarnation,
                       last_copy ? sandbox->checkpoints.items->reference : ""};
    queue_post(queue, arena_printf(&arena, SIGNALS_STREAM_PREFIX "%s", driver),
               &(Envelope){kind, .body = wire_encode_in(&arena, &WIRE_EVICTION, &target)});
}

static bool answer_inventory(const EngineSpec *spec, Slice body, Error *err) {
    SCOPED(Arena) arena = {0};
    SCOPED(PgArray) ids = {PG_TEXT};
    const Inventory *inventory = wire_decode(&arena, &WIRE_INVENTORY, body, err);
    if (!inventory) {
        return false;
    }
    EACH (held, inventory->sandboxes) {
        pg_array_add(&ids, pg_text(held->id));
    }
    OWNED(PGresult) rows = pg_query(spec->database, SESSIONS_OF, PG_PARAMS(pg_array(&ids)), err);
    Nudges nudges = {0};
    for (int i = 0; i < PQntuples(rows); i++) {
        const InventoryItem *held = &inventory->sandboxes.items[i];
        PgRow row = {rows, i};
        const char *id = pg_next_text(&row);
        int64_t version = pg_next_int(&row);
        const SessionState *session = session_decode(&arena, pg_next_bytes(&row), IGNORE_ERROR);
        const char *signal = signal_for(held, inventory->driver, session, pg_next_bool(&row));
        if (signal) {
            send_signal(spec->queue, inventory->driver, signal, held, session);
        } else if (session) {
            nudge_for(&arena, &nudges, id, version, held, session);
        }
    }
    return rows && nudges_send(spec->database, spec->queue, nudges, err);
}

static void take_inventories(void *arg) {
    const EngineSpec *spec = arg;
    OWNED(Consumer) inventories = consumer_open(spec->queue, INVENTORY_STREAM, spec->name);
    while (!fiber_cancelled()) {
        Deliveries deliveries = consumer_read(inventories, 1);
        EACH (delivery, deliveries) {
            Error err;
            bool confirms = text_equal(delivery->envelope.kind, KIND_DISCARDED);
            if (!(confirms ? discard_confirm : answer_inventory)(spec, delivery->envelope.body,
                                                                 &err)) {
                log_failure(&err, "cannot answer a driver's census");
            }
            queue_settle(spec->queue, delivery); /* there will be another */
        }
    }
}

static bool expire(const EngineSpec *spec, Error *err) {
    for (int done = EXPIRED_AT_ONCE; done > 0;) {
        OWNED(PGresult) rows = pg_query(
            spec->database, EXPIRE_SNAPSHOTS,
            PG_PARAMS(pg_int(EXPIRED_AT_ONCE), pg_int(spec->policy.snapshot_kept_ms)), err);
        if (!rows) {
            return false;
        }
        done = PQntuples(rows);
    }
    OWNED(PGresult) retired = pg_query(spec->database, RETIRE_TEMPLATES, PG_NO_PARAMS, err);
    OWNED(PGresult) gone =
        retired ? pg_query(spec->database, EXPIRE_DEAD_JOBS, PG_NO_PARAMS, err) : NULL;
    return gone != NULL;
}

static void keep_expiring(void *spec) {
    bool done = false;
    do {
        Error err;
        done = expire(spec, &err);
        if (!done) {
            log_failure(&err, "cannot expire old snapshots and dead jobs");
        }
    } while (fiber_sleep(done ? EXPIRE_EVERY_MS : EXPIRE_RETRY_MS, IGNORE_ERROR));
}

void upkeep_start(FiberGroup *fibers, EngineSpec *spec) {
    group_spawn(fibers, take_inventories, spec);
    group_spawn(fibers, keep_expiring, spec);
    group_spawn(fibers, keep_discarding, spec);
}
