#include "services/scheduler/engine/sweeper.h"

#include "common/base/log.h"
#include "common/base/map.h"
#include "services/scheduler/store/sessions.h"

#define SWEEP_EVERY_MS SECOND_MS
/* However many retries come due, sweeps are at least this far apart. */
#define SWEEP_GAP_MS 20

/* A worker that steps are waiting for. */
typedef struct {
    const char *name;
    int64_t absent_since_ms; /* 0 if its lease is running */
} Owner;

typedef struct {
    ARRAY(Owner) owners;
    Arena arena;
} Roll;

struct Sweeper {
    PgPool *database;
    Queue *queue;
    const Catalog *catalog;
    FiberGroup fibers;
    int64_t next_ms;
    Cond sooner;
    Deadline next_collection;
    Roll last_roll;
};

typedef struct {
    Sweeper *sweeper;
    int64_t now_ms;
    Roll roll;
    ARRAY(Envelope) suspects; /* of the current page */
    Arena page;
} Sweep;

static const Owner *find_owner(const Roll *roll, const char *name) {
    EACH (owner, roll->owners) {
        if (text_equal(owner->name, name)) {
            return owner;
        }
    }
    return NULL;
}

static bool owner_is_gone(Sweep *sweep, const char *name) {
    const Owner *owner = find_owner(&sweep->roll, name);
    if (!owner) {
        bool alive = true;
        queue_worker_alive(sweep->sweeper->queue, name, &alive, IGNORE_ERROR);
        const Owner *before = find_owner(&sweep->sweeper->last_roll, name);
        int64_t since = before && before->absent_since_ms ? before->absent_since_ms : sweep->now_ms;
        Owner *added = ARRAY_PUSH(&sweep->roll.arena, &sweep->roll.owners);
        *added = (Owner){arena_text(&sweep->roll.arena, slice_of(name)), alive ? 0 : since};
        owner = added;
    }
    return owner->absent_since_ms && sweep->now_ms - owner->absent_since_ms > OWNER_GRACE_MS;
}

static void inspect_step(Sweep *sweep, const Step *step, Envelope job) {
    Queue *queue = sweep->sweeper->queue;
    const JobType *type = catalog_job(sweep->sweeper->catalog, step->kind);
    if (!type || step->phase != STEP_SENT || step->due_ms > sweep->now_ms) {
        return;
    }
    const char *owner_stream = *step->worker ? step_stream(step, type, &sweep->page) : NULL;
    bool gone = owner_stream && owner_is_gone(sweep, step->worker);
    if (!gone && !step->cancelling) {
        *ARRAY_PUSH(&sweep->page, &sweep->suspects) = job;
        return;
    }
    /* Should a worker that we gave up on return, this stops it from running the job after all. */
    queue_cancel(queue, owner_stream, &job);
    if (gone) {
        const char *why =
            arena_printf(&sweep->page,
                         "%s, which holds this session's sandbox, has been away for %ld minutes; "
                         "start it again on its data folder",
                         step->worker, OWNER_GRACE_MS / MINUTE_MS);
        queue_report(queue, &job, &(Outcome){.failure = {ERR_WORKER_GONE, why}});
    }
}

static void inspect_session(Sweep *sweep, const SessionRow *row) {
    const Ledger *ledger = wire_decode(&sweep->page, &WIRE_LEDGER, row->ledger, IGNORE_ERROR);
    if (!ledger) {
        return; /* the engine reports it when it is next asked to advance it */
    }
    int64_t wake_ms = ledger_next_wake_ms(ledger);
    if (wake_ms <= sweep->now_ms) {
        queue_wake(sweep->sweeper->queue, row->id);
    } else {
        sweeper_expect(sweep->sweeper, wake_ms);
    }
    EACH (run, ledger->runs) {
        EACH (step, run->steps) {
            inspect_step(sweep, step, step_envelope(row->id, run, step));
        }
    }
}

/* Asks even about no jobs, since asking is what shows that Redis has been steady. */
static bool report_lost(Sweep *sweep, Error *err) {
    Queue *queue = sweep->sweeper->queue;
    size_t done = 0;
    do {
        size_t count = min_size(sweep->suspects.count - done, QUEUE_CHECK_MAX);
        const Envelope *jobs = count ? &sweep->suspects.items[done] : NULL;
        JobVerdict verdicts[QUEUE_CHECK_MAX];
        if (!queue_check(queue, jobs, count, verdicts, err)) {
            return false;
        }
        for (size_t i = 0; i < count; i++) {
            bool unstarted = verdicts[i] == JOB_NEVER_STARTED;
            Failure lost = {ERR_LOST, unstarted ? "the job was lost" : "its worker died", true};
            if (verdicts[i] != JOB_SAFE) {
                queue_report(queue, &jobs[i], &(Outcome){.failure = lost, .unstarted = unstarted});
            }
        }
        done += count;
    } while (done < sweep->suspects.count);
    return true;
}

static bool sweep_sessions(Sweep *sweep, Error *err) {
    SessionRow after = {.id = "", .due_ms = 1};
    for (;;) {
        arena_free(&sweep->page);
        sweep->suspects = (__typeof__(sweep->suspects)){0};
        SessionRows rows = {0};
        if (!sessions_due(sweep->sweeper->database, &after, sweep->now_ms + SWEEP_EVERY_MS,
                          &sweep->page, &rows, err)) {
            return false;
        }
        EACH (row, rows) {
            inspect_session(sweep, row);
            after.due_ms = row->due_ms;
            after.id = row->id;
        }
        if (!report_lost(sweep, err)) {
            return false;
        }
        if (rows.count < SESSIONS_DUE_MAX) {
            return true;
        }
        after.id = arena_text(&sweep->roll.arena, slice_of(after.id));
    }
}

static bool sweep_inputs(Sweep *sweep, Error *err) {
    Strings sessions = {0};
    if (!sessions_neglected(sweep->sweeper->database, &sweep->page, &sessions, err)) {
        return false;
    }
    EACH (session, sessions) {
        queue_wake(sweep->sweeper->queue, *session);
    }
    return true;
}

/* A stream that one worker owns has that worker's lasting name as its only consumer. */
static void collect(Sweep *sweep) {
    Sweeper *sweeper = sweep->sweeper;
    SCOPED(Map) listed = {0};
    Strings streams = STRINGS(INBOX_STREAM);
    for (const JobType *const *job = sweeper->catalog->jobs; *job; job++) {
        if (!map_get(&listed, (*job)->stream)) {
            map_put(&listed, (*job)->stream, sweeper);
            strings_add(&sweep->page, &streams, (*job)->stream);
        }
    }
    queue_collect(sweeper->queue, streams);
    sweeper->next_collection = deadline_in(LEASE_MS);
}

static void keep_sweeping(void *arg) {
    Sweeper *sweeper = arg;
    do {
        Sweep sweep = {.sweeper = sweeper, .now_ms = clock_now_ms()};
        Deadline at_latest = deadline_in(SWEEP_EVERY_MS); /* whatever the wall clock does */
        sweeper->next_ms = sweep.now_ms + SWEEP_EVERY_MS;
        Error err;
        if (!sweep_inputs(&sweep, &err) || !sweep_sessions(&sweep, &err)) {
            log_write(err.transient || fiber_cancelled() ? LOG_DEBUG : LOG_ERROR,
                      "cannot sweep: %s", err.message);
        } else if (deadline_left_ms(sweeper->next_collection) == 0) {
            collect(&sweep);
        }
        arena_free(&sweep.page);
        arena_free(&sweeper->last_roll.arena);
        sweeper->last_roll = sweep.roll;
        fiber_sleep(SWEEP_GAP_MS, IGNORE_ERROR);
        int64_t wait_ms = 0;
        do {
            wait_ms = min_int(sweeper->next_ms - clock_now_ms() + 1, deadline_left_ms(at_latest));
        } while (cond_wait(&sweeper->sooner, deadline_in(wait_ms), IGNORE_ERROR));
    } while (!fiber_cancelled());
}

Sweeper *sweeper_start(PgPool *database, Queue *queue, const Catalog *catalog) {
    Sweeper *sweeper = NEW(Sweeper);
    *sweeper = (Sweeper){database, queue, catalog};
    group_spawn(&sweeper->fibers, keep_sweeping, sweeper);
    return sweeper;
}

void sweeper_stop(Sweeper *sweeper) {
    group_stop(&sweeper->fibers);
    arena_free(&sweeper->last_roll.arena);
    free(sweeper);
}

void sweeper_expect(Sweeper *sweeper, int64_t due_ms) {
    if (due_ms < sweeper->next_ms) {
        sweeper->next_ms = due_ms;
        cond_wake_all(&sweeper->sooner);
    }
}
