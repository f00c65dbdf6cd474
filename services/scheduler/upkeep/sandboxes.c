/* Clears away the sandboxes and snapshots that nothing needs any more. */
#include "common/base/log.h"
#include "common/queue/consumer.h"
#include "services/scheduler/flow/workflows.h"
#include "services/scheduler/store/runs.h"
#include "services/scheduler/store/upkeep.h"
#include "services/scheduler/upkeep/upkeep.h"
#include "services/shared/operator.h"

#define EXPIRE_EVERY_MS HOUR_MS
#define EXPIRE_RETRY_MS MINUTE_MS
#define DISCARD_EVERY_MS MINUTE_MS

static bool takes_room(const SandboxState *sandbox) {
    return text_equal(sandbox->state, SANDBOX_RUNNING) ||
           text_equal(sandbox->state, SANDBOX_STARTING) ||
           text_equal(sandbox->state, SANDBOX_WAITING);
}

/* Files that no session is known to own are never removed, as the database may be the wrong one. */
static const char *signal_for(const InventoryItem *held, const char *driver,
                              const SessionState *session, bool deleted) {
    if (!session) {
        const char *at_rest = deleted ? SIGNAL_REMOVE : NULL;
        return held->running ? SIGNAL_STOP : at_rest;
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

/* The placer cannot see a sandbox that has died, or one whose files are still unsaved. */
static void add_system_run(Arena *arena, SystemRuns *system_runs, const char *id, int64_t version,
                           const InventoryItem *held, const SessionState *session) {
    const SandboxState *sandbox = &session->sandbox;
    bool runs = text_equal(sandbox->state, SANDBOX_RUNNING);
    bool unsaved = text_equal(sandbox->state, SANDBOX_STOPPED) && !session->archived;
    if (!text_equal(sandbox->id, held->id) || sandbox->incarnation != held->incarnation) {
        return;
    }
    if (!held->running && (runs || unsaved)) {
        system_run_add(arena, system_runs, id, version, &SLEEP_WORKFLOW,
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
    const Inventory *inventory = wire_decode(&arena, &WIRE_INVENTORY, body, err);
    SessionViews owners;
    if (!inventory || !sandbox_owners(spec->database, inventory, &arena, &owners, err)) {
        return false;
    }
    SystemRuns system_runs = {0};
    EACH (owner, owners) {
        const InventoryItem *held = &inventory->sandboxes.items[owner - owners.items];
        const char *signal = signal_for(held, inventory->driver, owner->state, owner->deleted);
        if (signal) {
            send_signal(spec->queue, inventory->driver, signal, held, owner->state);
        } else if (owner->state) {
            add_system_run(&arena, &system_runs, owner->id, owner->version, held, owner->state);
        }
    }
    return system_runs_queue(spec->database, spec->queue, system_runs, err);
}

static bool take_confirmation(const EngineSpec *spec, Slice body, Error *err) {
    SCOPED(Arena) arena = {0};
    const Discard *done = wire_decode(&arena, &WIRE_DISCARD, body, err);
    return done && discard_confirm(spec->database, done, err);
}

static void take_inventories(void *arg) {
    const EngineSpec *spec = arg;
    OWNED(Consumer) inventories = consumer_open(spec->queue, INVENTORY_STREAM, spec->name);
    while (!fiber_cancelled()) {
        Deliveries deliveries = consumer_read(inventories, 1);
        EACH (delivery, deliveries) {
            Error err;
            bool confirms = text_equal(delivery->envelope.kind, KIND_DISCARDED);
            if (!(confirms ? take_confirmation : answer_inventory)(spec, delivery->envelope.body,
                                                                   &err)) {
                log_failure(&err, "cannot answer a driver's inventory");
            }
            queue_settle(spec->queue, delivery); /* There will be another. */
        }
    }
}

static void keep_expiring(void *arg) {
    const EngineSpec *spec = arg;
    bool done = false;
    do {
        Error err;
        done = expire_rows(spec->database, spec->policy.snapshot_kept_ms, &err);
        if (!done) {
            log_failure(&err, "cannot expire old snapshots and dead jobs");
        }
    } while (fiber_sleep(done ? EXPIRE_EVERY_MS : EXPIRE_RETRY_MS, IGNORE_ERROR));
}

/* A provider that keeps its own snapshots is told to delete them through any of its drivers. */
static bool order_discards(const EngineSpec *spec, Error *err) {
    SCOPED(Arena) arena = {0};
    OWNED(json_t) roster = roster_read(spec->queue, err);
    OWNED(json_t) drivers = json_object();
    Strings providers = {0};
    JSON_EACH_MEMBER (name, about, roster) {
        if (text_equal(json_text_at(about, "role"), DRIVER_ROLE)) {
            json_object_set_new(drivers, json_text_at(about, "provider"), json_string(name));
            strings_add(&arena, &providers, json_text_at(about, "provider"));
        }
    }
    Discards due;
    if (!roster || !discards_take_due(spec->database, providers, &arena, &due, err)) {
        return false;
    }
    EACH (discard, due) {
        const char *driver = json_string_value(json_object_get(drivers, discard->provider));
        queue_post(
            spec->queue, arena_printf(&arena, SIGNALS_STREAM_PREFIX "%s", driver),
            &(Envelope){SIGNAL_DISCARD, .body = wire_encode_in(&arena, &WIRE_DISCARD, discard)});
    }
    return true;
}

static void keep_discarding(void *spec) {
    do {
        Error err;
        if (!order_discards(spec, &err)) {
            log_failure(&err, "cannot look for snapshots to delete");
        }
    } while (fiber_sleep(DISCARD_EVERY_MS, IGNORE_ERROR));
}

void sandbox_upkeep_start(FiberGroup *fibers, EngineSpec *spec) {
    group_spawn(fibers, take_inventories, spec);
    group_spawn(fibers, keep_expiring, spec);
    group_spawn(fibers, keep_discarding, spec);
}
