#include "services/scheduler/engine/engine.h"

#include "common/base/log.h"
#include "common/metrics/metrics.h"
#include "common/queue/consumer.h"
#include "services/scheduler/engine/cache.h"
#include "services/scheduler/engine/fault_points.h"
#include "services/scheduler/engine/sweeper.h"
#include "services/scheduler/traces/spans.h"

#define BATCH_MAX 64
#define OUTAGE_PAUSE_MS 200

struct Engine {
    EngineSpec spec;
    Lru cache;
    Sweeper *sweeper;
    FiberGroup fibers;
    bool in_outage;
};

/* All that one batch has for one session. */
typedef struct {
    const char *session;
    ARRAY(const Delivery *) outcomes;
    ARRAY(const Report *) reports;
    bool must_load; /* The session was woken, or its cached row proved stale. */
    bool done;
    bool alone;      /* A commit that it was part of failed, so it is tried on its own. */
    bool abandoning; /* Its runs are being abandoned, for the reason in `obstacle`. */
    Error obstacle;
    Transition transition;
} SessionWork;
typedef ARRAY(SessionWork) Batch;

static Metric commits = {METRIC_COUNTER, "outboard_engine_commits_total",
                         "Transitions of a session that were committed."};
static Metric conflicts = {METRIC_COUNTER, "outboard_engine_conflicts_total",
                           "Transitions that lost to another writer, and were computed again."};
static Metric commit_duration = {
    METRIC_HISTOGRAM, "outboard_engine_commit_duration_seconds",
    "How long Postgres took over one batch of transitions.",
    .bounds = {0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5}};

static Batch group_by_session(Deliveries deliveries, Arena *arena) {
    Batch batch = {0};
    EACH (delivery, deliveries) {
        SessionWork *work = NULL;
        EACH (known, batch) {
            work = text_equal(known->session, delivery->envelope.session) ? known : work;
        }
        work = work ? work : ARRAY_PUSH(arena, &batch);
        work->session = delivery->envelope.session;
        if (text_equal(delivery->envelope.kind, KIND_OUTCOME)) {
            *ARRAY_PUSH(arena, &work->outcomes) = delivery;
        } else if (text_equal(delivery->envelope.kind, KIND_REPORT)) {
            const Report *report =
                wire_decode(arena, &WIRE_REPORT, delivery->envelope.body, IGNORE_ERROR);
            if (report) {
                *ARRAY_PUSH(arena, &work->reports) = report;
            }
        } else {
            work->must_load = true;
        }
    }
    return batch;
}

static bool load(Engine *engine, Batch batch, Arena *arena, Error *err) {
    SessionRecords missing = {0};
    EACH (work, batch) {
        if (work->done) {
            continue;
        }
        work->transition =
            (Transition){arena, engine->spec.catalog, &engine->spec.key,
                         .policy = engine->spec.policy, .traced = engine->spec.traces != NULL};
        SessionRecord *record = &work->transition.record;
        work->must_load |= !record_cache_take(&engine->cache, work->session, arena, record);
        if (work->must_load) {
            *record = (SessionRecord){.row.id = work->session};
            *ARRAY_PUSH(arena, &missing) = record;
        }
    }
    PgPool *database = engine->spec.database;
    return missing.count == 0 ||
           (sessions_load(database, missing, arena, err) &&
            keyrings_fetch(&engine->spec.keys, database, missing, arena, err));
}

static bool abandon(Engine *engine, SessionWork *work, Error *err) {
    Transition *t = &work->transition;
    QueuedRuns unfinished = {0};
    if (!sessions_unfinished_runs(engine->spec.database, work->session, t->arena, &unfinished,
                                  err)) {
        return false;
    }
    transition_abandon(t, unfinished, work->obstacle.message);
    return true;
}

static void advance(void *arg) {
    SessionWork *work = arg;
    Transition *t = &work->transition;
    FAULT_POINT("advance", work->session);
    EACH (report, work->reports) {
        transition_report(t, *report);
    }
    EACH (delivery, work->outcomes) {
        const Envelope *entry = &(*delivery)->envelope;
        Error err;
        const Outcome *outcome = wire_decode(t->arena, &WIRE_OUTCOME, entry->body, &err);
        if (outcome) {
            transition_outcome(t, entry, outcome);
        } else {
            log_warn("dropped an outcome: %s", err.message);
        }
    }
    transition_finish(t);
}

/* Trying again would only meet the same bug, so its runs end without anybody asking. */
static bool is_hopeless(const SessionWork *work) {
    return error_is(&work->obstacle, ERR_INTERNAL) || transition_is_stuck(&work->transition);
}

static bool compute(Engine *engine, SessionWork *work, Error *err) {
    Transition *t = &work->transition;
    t->now_ms = clock_now_ms();
    if (t->record.row.number == 0) {
        return fail(err, ERR_NOT_FOUND, "there is no such session");
    }
    if (work->abandoning && is_hopeless(work)) {
        return abandon(engine, work, err);
    }
    return transition_begin(t, err) && trap(advance, work, err);
}

/* Unless it is to be abandoned, the session stays as it is, for the sweeper to bring up again. */
static void give_up(SessionWork *work, const Error *err) {
    log_scope.session = work->session;
    log_error("cannot advance the session: %s", err->message);
    log_scope.session = NULL;
    if (!error_is(err, ERR_NOT_FOUND)) {
        work->reports.count = 0; /* Their drivers will send them again. */
    }
    work->obstacle = *err;
    work->done = work->abandoning || !is_hopeless(work);
    work->abandoning = true;
}

static void act_on_commit(Engine *engine, Transition *t) {
    Queue *queue = engine->spec.queue;
    SessionRow *row = &t->record.row;
    pass_fault_points("after-commit", t);
    /* Events go first, so that watchers hear of a step before they hear from it. */
    if (t->log.events.count || t->log.run_ended) {
        live_publish(queue->redis, row->id, &t->log);
    }
    EACH (dispatch, t->dispatches) {
        dispatch->job.sealed = keyring_seal_for_job(&engine->spec.keys, t, &dispatch->job);
        if (dispatch->cancel) {
            queue_cancel(queue, dispatch->owned ? dispatch->stream : NULL, &dispatch->job);
            /* Any later, others may have moved on. */
        } else if (clock_now_ms() - t->now_ms < LEASE_MS) {
            queue_send(queue, dispatch->stream, &dispatch->job);
        }
    }
    if (t->log.run_ended && *t->session->side_of) {
        queue_wake(queue, t->session->side_of);
    }
    pass_fault_points("after-send", t);
    if (t->traced) {
        spans_export(engine->spec.traces, t);
    }
    sweeper_expect(engine->sweeper, t->next_wake_ms);
    if (t->open_runs->runs.count) {
        row->version++;
        record_cache_put(&engine->cache, &t->record);
    }
}

static bool commit(Engine *engine, Batch batch, Transitions transitions, Error *err) {
    double began = metric_clock();
    bool answered = sessions_commit(engine->spec.database, transitions, err);
    metric_observe(&commit_duration, NO_LABELS, metric_clock() - began);
    if (!answered && (err->transient || fiber_cancelled())) {
        return false;
    }
    EACH (work, batch) {
        if (work->done || !work->transition.changed) {
            continue;
        }
        if (work->transition.committed) {
            metric_add(&commits, NO_LABELS, 1);
            act_on_commit(engine, &work->transition);
            work->done = true;
        } else if (answered) {
            metric_add(&conflicts, NO_LABELS, 1);
        } else if (transitions.count == 1) {
            give_up(work, err);
        }
        work->alone |= !answered;
    }
    return true;
}

/* One try at every session of the batch that is not done. False if Postgres is out of reach. */
static bool attempt(Engine *engine, Batch batch, Error *err) {
    SCOPED(Arena) arena = {0};
    if (!load(engine, batch, &arena, err)) {
        return false;
    }
    Transitions transitions = {0};
    EACH (work, batch) {
        if (work->done || (work->alone && transitions.count)) {
            continue;
        }
        if (!compute(engine, work, err)) {
            give_up(work, err);
        } else if (work->transition.needs_inputs) {
            work->transition.changed = false;
        } else if (work->transition.changed) {
            pass_fault_points("before-commit", &work->transition);
            *ARRAY_PUSH(&arena, &transitions) = &work->transition;
        } else {
            /* Only a fresh row can show that an outcome is stale. */
            work->done = work->must_load;
        }
        work->must_load = true;
    }
    return transitions.count == 0 || commit(engine, batch, transitions, err);
}

static bool all_done(Batch batch) {
    EACH (work, batch) {
        if (!work->done) {
            return false;
        }
    }
    return true;
}

static void confirm_reports(Engine *engine, Batch batch, Arena *arena) {
    EACH (work, batch) {
        EACH (report, work->reports) {
            Slice mark = wire_encode_in(arena, &WIRE_REPORT_MARK, &(*report)->mark);
            queue_post(engine->spec.queue,
                       arena_printf(arena, SIGNALS_STREAM_PREFIX "%s", (*report)->driver),
                       &(Envelope){SIGNAL_LOGGED, .body = mark});
        }
    }
}

static bool process(Engine *engine, Deliveries deliveries) {
    SCOPED(Arena) arena = {0};
    Batch batch = group_by_session(deliveries, &arena);
    while (!all_done(batch)) {
        Error err;
        bool reached = false;
        {
            /* A commit that has begun is seen through, so that its jobs are sent. */
            SCOPED(Shield) shield = fiber_shield();
            reached = attempt(engine, batch, &err);
        }
        if (!reached && !engine->in_outage) {
            log_warn("cannot commit, and will keep trying: %s", err.message);
        }
        engine->in_outage = !reached;
        if (!reached && !fiber_sleep(OUTAGE_PAUSE_MS, IGNORE_ERROR)) {
            return false;
        }
    }
    confirm_reports(engine, batch, &arena);
    return true;
}

static void read_inbox(void *arg) {
    Engine *engine = arg;
    OWNED(Consumer) inbox = consumer_open(engine->spec.queue, INBOX_STREAM, engine->spec.name);
    while (!fiber_cancelled()) {
        Deliveries deliveries = consumer_read(inbox, BATCH_MAX);
        if (process(engine, deliveries)) {
            consumer_settle(inbox);
            continue;
        }
        /* The engine is stopping, and other schedulers need not wait for its lease to end. */
        EACH (delivery, deliveries) {
            queue_put_back(engine->spec.queue, delivery);
        }
    }
}

Engine *engine_start(const EngineSpec *spec) {
    Engine *engine = NEW(Engine);
    engine->spec = *spec;
    pg_pool_set_up(spec->database, SESSIONS_SETUP);
    metric_add(&commits, NO_LABELS, 0);
    metric_add(&conflicts, NO_LABELS, 0);
    engine->sweeper = sweeper_start(&engine->spec);
    group_spawn(&engine->fibers, read_inbox, engine);
    return engine;
}

void engine_stop(Engine *engine) {
    group_stop(&engine->fibers);
    sweeper_stop(engine->sweeper);
    lru_free(&engine->cache);
    free(engine);
}
