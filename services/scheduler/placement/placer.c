#include "services/scheduler/placement/placer.h"

#include "common/base/log.h"
#include "proto/messages/scheduler_jobs.h"
#include "services/scheduler/flow/workflows.h"
#include "services/scheduler/placement/plan.h"
#include "services/scheduler/store/reservations.h"
#include "services/scheduler/store/runs.h"

#define ROUND_EVERY_MS SECOND_MS
#define ROUND_WHILE_WAITING_MS 50

typedef struct {
    Job *job;
    int64_t asked_ms;
    PlaceResult *result;
    const char *refusal;
    bool outage; /* The refusal is only for now. */
    Cond answered;
} PlaceWaiter;

static void read_drivers(PlacementPlan *plan, json_t *roster, Strings switches) {
    JSON_EACH_MEMBER (name, about, roster) {
        if (text_equal(json_text_at(about, "role"), DRIVER_ROLE)) {
            *ARRAY_PUSH(plan->arena, &plan->drivers) =
                (DriverInfo){name,
                             json_text_at(about, "provider"),
                             json_int_at(about, "capacity"),
                             strings_have(switches, name),
                             json_text_at(about, "fault"),
                             json_is_true(json_at(about, "outage"))};
        }
    }
}

static PlaceWaiter *waiter_of(Placer *placer, const char *session, int64_t asked_ms) {
    PlaceWaiter *waiter = map_get(&placer->waiters, session);
    return waiter && waiter->asked_ms == asked_ms ? waiter : NULL;
}

static void refuse(PlaceWaiter *waiter, const char *why, bool outage) {
    if (waiter) {
        waiter->refusal = arena_text(&waiter->job->arena, slice_of(why));
        waiter->outage = outage;
        cond_wake_all(&waiter->answered);
    }
}

static void admit(PlaceWaiter *waiter, const PlacementPlan *plan, const char *driver) {
    if (waiter) {
        Arena *arena = &waiter->job->arena;
        const DriverInfo *host = plan_driver(plan, driver);
        *waiter->result = (PlaceResult){arena_text(arena, slice_of(driver)),
                                        arena_text(arena, slice_of(host ? host->provider : "")),
                                        plan->templates_exist};
        cond_wake_all(&waiter->answered);
    }
}

static bool commit_grants(Placer *placer, const PlacementPlan *plan, int64_t round, Error *err) {
    ReservationRows grants = {0};
    EACH (placement, plan->placements) {
        PlaceWaiter *waiter =
            waiter_of(placer, placement->session, placement->reservation.asked_ms);
        if (placement->decision == DECISION_GRANT) {
            *ARRAY_PUSH(plan->arena, &grants) = (ReservationRow){
                placement->session, .driver = placement->driver, placement->reservation};
        } else if (placement->decision == DECISION_REFUSE ||
                   placement->decision == DECISION_DEFER) {
            refuse(waiter, placement->why, placement->decision == DECISION_DEFER);
        } else if (*placement->driver) {
            admit(waiter, plan, placement->driver);
        }
    }
    if (grants.count == 0) {
        return true;
    }
    if (!reservations_grant(placer->database, round, &grants, err)) {
        return false;
    }
    EACH (grant, grants) {
        admit(waiter_of(placer, grant->session, grant->reservation.asked_ms), plan, grant->driver);
    }
    placer->asked |= grants.count == 0; /* Another placer came first. */
    return true;
}

static bool start_system_runs(Placer *placer, const PlacementPlan *plan, Error *err) {
    SystemRuns system_runs = {0};
    EACH (placement, plan->placements) {
        if (placement->decision == DECISION_SAVE) {
            system_run_add(plan->arena, &system_runs, placement->session, placement->version,
                           &AUTOSAVE_WORKFLOW, &(CheckpointInput){0});
        } else if (placement->decision == DECISION_SLEEP) {
            int64_t quiet_ms =
                text_equal(placement->why, REASON_IDLE) ? plan->idle_ms : plan_in_use_ms(plan);
            SleepInput input = {placement->why, !placement->urgent, placement->reservation.used_ms,
                                placement->urgent ? 0 : quiet_ms};
            system_run_add(plan->arena, &system_runs, placement->session, placement->version,
                           &SLEEP_WORKFLOW, &input);
        }
    }
    return system_runs_queue(placer->database, placer->queue, system_runs, err);
}

static void keep_shortlist(Placer *placer, const Shortlist *wanted) {
    Arena *arena = &placer->arena;
    arena_free(arena);
    placer->shortlist =
        (Shortlist){wanted->depth, strings_copy(arena, wanted->drivers),
                    strings_copy(arena, wanted->owners), strings_copy(arena, wanted->among)};
}

static bool place(Placer *placer, PlacementPlan *plan, const PlacementRound *round, Error *err) {
    OWNED(json_t) roster = roster_read(placer->queue, err);
    if (!roster) {
        return false;
    }
    plan->templates_exist = round->templates_exist;
    plan->holdings = round->holdings;
    read_drivers(plan, roster, round->switches);
    EACH (row, round->rows) {
        *ARRAY_PUSH(plan->arena, &plan->placements) =
            (Placement){row->session, row->owner, row->version, row->driver, row->reservation};
    }
    plan_make(plan);
    keep_shortlist(placer, &plan->wanted);
    placer->asked |= plan->unfinished;
    return commit_grants(placer, plan, round->number, err) && start_system_runs(placer, plan, err);
}

static bool run_round(Placer *placer, Error *err) {
    SCOPED(Arena) arena = {0};
    Db db = {placer->database, &arena, err};
    PlacementPlan plan = {&arena, clock_now_ms(), placer->settings->sandbox_idle_s * SECOND_MS,
                          placer->settings->user_sandboxes, .shortlist = placer->shortlist};
    RoundScope scope = {plan.now_ms, plan.idle_ms, plan_in_use_ms(&plan), plan.shortlist};
    PlacementRound round;
    return reservations_load(db, &scope, &round) &&
           (round.rows.count == 0 || place(placer, &plan, &round, err)) &&
           (!round.wants_folding || holdings_fold(db));
}

void placer_run(void *arg) {
    Placer *placer = arg;
    while (!fiber_cancelled()) {
        int64_t began_ms = clock_monotonic_ms();
        placer->asked = false;
        Error err;
        if (!run_round(placer, &err)) {
            log_failure(&err, "cannot place sandboxes");
        }
        /* However long the line, rounds that nobody asked for take at most a fifth of the time. */
        int64_t pause_ms = 4 * (clock_monotonic_ms() - began_ms) + ROUND_WHILE_WAITING_MS;
        Deadline next = deadline_in(ROUND_EVERY_MS);
        if (!placer->asked && !cond_wait(&placer->wanted, deadline_in(pause_ms), IGNORE_ERROR) &&
            placer->waiters.count == 0) {
            cond_wait(&placer->wanted, next, IGNORE_ERROR);
        }
    }
    map_free(&placer->waiters);
    arena_free(&placer->arena);
}

bool placer_await(Job *job, const void *request, void *result, Error *err) {
    Placer *placer = job->service;
    const char *session = job->envelope.session;
    PlaceWaiter waiter = {job, ((const PlaceRequest *)request)->asked_ms, result};
    PlaceWaiter *other = map_get(&placer->waiters, session);
    if (other) {
        /* One of the two is left over from a takeover. */
        if (other->asked_ms > waiter.asked_ms) {
            return fail(err, ERR_CANCELLED, "superseded");
        }
        refuse(other, "superseded", false);
        map_remove(&placer->waiters, session);
    }
    map_put(&placer->waiters, session, &waiter);
    placer->asked = true;
    cond_wake_all(&placer->wanted);
    while (!waiter.result->driver && !waiter.refusal &&
           cond_wait(&waiter.answered, NO_DEADLINE, err)) {
    }
    if (map_get(&placer->waiters, session) == &waiter) {
        map_remove(&placer->waiters, session);
    }
    if (!waiter.result->driver && waiter.refusal) {
        error_set(err, ERR_PROVIDER_UNAVAILABLE, waiter.outage, "%s", waiter.refusal);
    }
    return waiter.result->driver != NULL;
}
