#include "services/scheduler/engine/sweeper.h"

#include "common/base/log.h"
#include "common/base/map.h"

#include <inttypes.h>

#define SWEEP_EVERY_MS SECOND_MS
/* However many retries come due, sweeps are at least this far apart. */
#define SWEEP_GAP_MS 20
/* How long a worker's absence is remembered after the last step has stopped waiting for it. */
#define ABSENCE_REMEMBERED_MS HOUR_MS

/* A worker without a lease, which steps are or were waiting for. */
typedef struct {
    ListNode node;
    char *name;
    int64_t since_ms;
    int64_t missed_ms; /* A step was last missed then. */
} Absence;

struct Sweeper {
    const EngineSpec *spec;
    FiberGroup fibers;
    int64_t next_ms;
    Cond sooner;
    Deadline next_collection;
    List absences;
};

typedef struct {
    Sweeper *sweeper;
    int64_t now_ms;
    json_t *roster;
    ARRAY(Envelope) suspects; /* These are from the current page. */
    Arena page;
} Sweep;

/* Forgets those that have returned, and those that no step has missed since `before_ms`. */
static void forget_absences(Sweeper *sweeper, const json_t *roster, int64_t before_ms) {
    LIST_EACH (absence, &sweeper->absences, Absence, node) {
        if (json_object_get(roster, absence->name) || absence->missed_ms < before_ms) {
            list_remove(&sweeper->absences, &absence->node);
            free(absence->name);
            free(absence);
        }
    }
}

static int64_t absent_for_ms(Sweep *sweep, const char *name) {
    if (json_object_get(sweep->roster, name)) {
        return 0;
    }
    LIST_EACH (absence, &sweep->sweeper->absences, Absence, node) {
        if (text_equal(absence->name, name)) {
            absence->missed_ms = sweep->now_ms;
            return sweep->now_ms - absence->since_ms;
        }
    }
    Absence *absence = NEW(Absence);
    *absence = (Absence){{0}, mem_strdup(name), sweep->now_ms, sweep->now_ms};
    list_append(&sweep->sweeper->absences, &absence->node);
    return 0;
}

static void inspect_step(Sweep *sweep, const Step *step, Envelope job) {
    const EngineSpec *spec = sweep->sweeper->spec;
    const JobType *type = catalog_job(spec->catalog, step->kind);
    if (!type || step->phase != STEP_SENT || step->due_ms > sweep->now_ms) {
        return;
    }
    const char *owner_stream = *step->worker ? step_stream(step, type, &sweep->page) : NULL;
    int64_t absent_ms = owner_stream ? absent_for_ms(sweep, step->worker) : 0;
    bool gone =
        absent_ms > spec->owner_grace_ms || (step->patience_ms && absent_ms > step->patience_ms);
    if (!gone && !step->cancelling) {
        *ARRAY_PUSH(&sweep->page, &sweep->suspects) = job;
        return;
    }
    /* Should a worker that we gave up on return, this stops it from running the job after all. */
    queue_cancel(spec->queue, owner_stream, &job);
    if (gone) {
        const char *why = arena_printf(
            &sweep->page, "%s, which holds this session's sandbox, has been away for %" PRId64 " s",
            step->worker, (absent_ms + LEASE_MS) / SECOND_MS);
        queue_report(spec->queue, &job, &(Outcome){.failure = {ERR_WORKER_GONE, why}});
    }
}

static void inspect_session(Sweep *sweep, const SessionRow *row) {
    const OpenRuns *open_runs =
        wire_decode(&sweep->page, &WIRE_OPEN_RUNS, row->open_runs, IGNORE_ERROR);
    if (!open_runs) {
        return; /* The engine reports the damage when it is next asked to advance the session. */
    }
    int64_t wake_ms = open_runs_next_wake_ms(open_runs);
    if (wake_ms <= sweep->now_ms) {
        queue_wake(sweep->sweeper->spec->queue, row->id);
    } else {
        sweeper_expect(sweep->sweeper, wake_ms);
    }
    EACH (run, open_runs->runs) {
        EACH (step, run->steps) {
            inspect_step(sweep, step, step_envelope(row->id, run, step));
        }
    }
}

/* Asks even about no jobs, since asking is what shows that Redis has been steady. */
static bool report_lost(Sweep *sweep, Error *err) {
    Queue *queue = sweep->sweeper->spec->queue;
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
    SCOPED(Buf) last_id = {0};
    SessionRow after = {.id = "", .due_ms = 1};
    OWNED(json_t) roster = sweep->roster = roster_read(sweep->sweeper->spec->queue, err);
    /* While Redis is away, nobody can be seen to be there. */
    forget_absences(sweep->sweeper, roster,
                    roster ? sweep->now_ms - ABSENCE_REMEMBERED_MS : INT64_MAX);
    if (!roster) {
        return false;
    }
    for (;;) {
        arena_free(&sweep->page);
        sweep->suspects = (__typeof__(sweep->suspects)){0};
        SessionRows rows = {0};
        if (!sessions_due(sweep->sweeper->spec->database, &after, sweep->now_ms + SWEEP_EVERY_MS,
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
        buf_set(&last_id, slice_of(after.id));
        after.id = buf_text(&last_id);
    }
}

static bool sweep_inputs(Sweep *sweep, Error *err) {
    Strings sessions = {0};
    if (!sessions_neglected(sweep->sweeper->spec->database, &sweep->page, &sessions, err)) {
        return false;
    }
    EACH (session, sessions) {
        queue_wake(sweep->sweeper->spec->queue, *session);
    }
    return true;
}

/* A stream that one worker owns has that worker's lasting name as its only consumer. */
static void collect(Sweep *sweep) {
    Sweeper *sweeper = sweep->sweeper;
    SCOPED(Map) listed = {0};
    Strings streams = STRINGS(INBOX_STREAM);
    strings_extend(&sweep->page, &streams, sweeper->spec->other_streams);
    for (const JobType *const *job = sweeper->spec->catalog->jobs; *job; job++) {
        if (!map_get(&listed, (*job)->stream)) {
            map_put(&listed, (*job)->stream, sweeper);
            strings_add(&sweep->page, &streams, (*job)->stream);
        }
    }
    queue_collect(sweeper->spec->queue, streams);
    sweeper->next_collection = deadline_in(LEASE_MS);
}

static void keep_sweeping(void *arg) {
    Sweeper *sweeper = arg;
    do {
        Sweep sweep = {.sweeper = sweeper, .now_ms = clock_now_ms()};
        /* This holds whatever the wall clock does. */
        Deadline at_latest = deadline_in(SWEEP_EVERY_MS);
        sweeper->next_ms = sweep.now_ms + SWEEP_EVERY_MS;
        Error err;
        if (!sweep_inputs(&sweep, &err) || !sweep_sessions(&sweep, &err)) {
            log_failure(&err, "cannot sweep");
        } else if (deadline_left_ms(sweeper->next_collection) == 0) {
            collect(&sweep);
        }
        arena_free(&sweep.page);
        fiber_sleep(SWEEP_GAP_MS, IGNORE_ERROR);
        int64_t wait_ms = 0;
        do {
            wait_ms = min_int(sweeper->next_ms - clock_now_ms() + 1, deadline_left_ms(at_latest));
        } while (cond_wait(&sweeper->sooner, deadline_in(wait_ms), IGNORE_ERROR));
    } while (!fiber_cancelled());
}

Sweeper *sweeper_start(const EngineSpec *spec) {
    Sweeper *sweeper = NEW(Sweeper);
    sweeper->spec = spec;
    group_spawn(&sweeper->fibers, keep_sweeping, sweeper);
    return sweeper;
}

void sweeper_stop(Sweeper *sweeper) {
    group_stop(&sweeper->fibers);
    forget_absences(sweeper, NULL, INT64_MAX);
    free(sweeper);
}

void sweeper_expect(Sweeper *sweeper, int64_t due_ms) {
    if (due_ms < sweeper->next_ms) {
        sweeper->next_ms = due_ms;
        cond_wake_all(&sweeper->sooner);
    }
}
