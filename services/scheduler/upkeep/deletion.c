/*
 * Sees the rows of `deletions` through: it cancels the session's runs, has its sandbox stopped, and
 * then removes all of it in one statement, which also audits that.
 */
#include "common/base/log.h"
#include "proto/messages/skills.h"
#include "services/scheduler/flow/workflows.h"
#include "services/scheduler/store/admin_log.h"
#include "services/scheduler/store/runs.h"
#include "services/scheduler/store/upkeep.h"
#include "services/scheduler/upkeep/upkeep.h"

#define LOOK_EVERY_MS 500
/* It looks this often while somebody is probably waiting for a deletion. */
#define HURRIED_EVERY_MS 50
#define RETAIN_EVERY_MS HOUR_MS

/* What these signals miss, the inventory finds by its tombstone. */
static void evict(Queue *queue, json_t *sandboxes) {
    JSON_EACH_MEMBER (id, start, sandboxes) {
        SCOPED(Arena) arena = {0};
        Eviction target = {id, json_int_at(start, "incarnation")};
        queue_post(
            queue, arena_printf(&arena, SIGNALS_STREAM_PREFIX "%s", json_text_at(start, "driver")),
            &(Envelope){SIGNAL_REMOVE, .body = wire_encode_in(&arena, &WIRE_EVICTION, &target)});
    }
}

static bool remove_session(const EngineSpec *spec, const SessionView *session, Error *err) {
    OWNED(json_t) sandboxes = deletion_sandboxes(spec->database, session->id, err);
    bool removed = false;
    if (!sandboxes || !deletion_remove(spec->database, session, &removed, err)) {
        return false;
    }
    if (!removed) {
        return true;
    }
    log_info("deleted session %s", session->id);
    evict(spec->queue, sandboxes);
    skills_forget(spec->queue->redis, session->id);
    return admin_log_catch_up(spec->database, &spec->key, err);
}

static bool advance(const EngineSpec *spec, const SessionView *session, Arena *arena, Error *err) {
    if (session->state && session->busy) {
        bool asked = false;
        bool done =
            deletion_cancel_runs(spec->database, session->id, VACATE_WORKFLOW.name, &asked, err);
        if (asked) {
            queue_wake(spec->queue, session->id);
        }
        return done;
    }
    if (session->state && text_equal(session->state->sandbox.state, SANDBOX_RUNNING)) {
        SystemRuns system_runs = {0};
        system_run_add(arena, &system_runs, session->id, session->version, &VACATE_WORKFLOW, NULL);
        return system_runs_queue(spec->database, spec->queue, system_runs, err);
    }
    return remove_session(spec, session, err);
}

static bool advance_all(const EngineSpec *spec, bool *hurried, Error *err) {
    SCOPED(Arena) arena = {0};
    SessionViews pending;
    bool done = deletions_pending(spec->database, &arena, &pending, err);
    EACH (session, pending) {
        *hurried |= session->recent;
        done &= advance(spec, session, &arena, err);
    }
    return done;
}

static bool apply_retention(const EngineSpec *spec, Deadline *next, Error *err) {
    if (!spec->retention_days || deadline_left_ms(*next) > 0) {
        return true;
    }
    bool done = deletions_add_unused(spec->database, spec->retention_days, err);
    *next = deadline_in(done ? RETAIN_EVERY_MS : MINUTE_MS);
    return done;
}

static void keep_deleting(void *arg) {
    const EngineSpec *spec = arg;
    Deadline next_retention = deadline_in(0);
    bool hurried = false;
    do {
        Error err;
        hurried = false;
        if (!apply_retention(spec, &next_retention, &err) || !advance_all(spec, &hurried, &err)) {
            log_failure(&err, "cannot delete sessions");
            hurried = false;
        }
    } while (fiber_sleep(hurried ? HURRIED_EVERY_MS : LOOK_EVERY_MS, IGNORE_ERROR));
}

void deletions_start(FiberGroup *fibers, EngineSpec *spec) {
    group_spawn(fibers, keep_deleting, spec);
}
