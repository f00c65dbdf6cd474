#include "services/scheduler/placement/placer.h"

#include "common/base/log.h"
#include "common/queue/queue.h"
#include "proto/messages/placement_jobs.h"
#include "proto/messages/sandbox_jobs.h"
#include "services/scheduler/placement/nudge.h"
#include "services/scheduler/placement/plan.h"
#include "services/scheduler/workflows/workflows.h"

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

static const char RESERVATIONS[] = "SELECT round, (SELECT string_agg(name, ' ') FROM switches),"
                                   "  EXISTS (SELECT FROM snapshots WHERE kind IN ('" SNAPSHOT_IMAGE
                                   "', '" SNAPSHOT_PREBUILD "')),"
                                   "  session_id, owner, version, driver, body"
                                   " FROM placement, berths";

/* A row that the engine is writing is left for the next round, so neither waits for the other. */
static const char GRANT[] =
    "WITH turn AS (UPDATE placement SET round = round + 1 WHERE round = $1 RETURNING 1),"
    " free AS (SELECT session_id, n.driver FROM berths b"
    "   JOIN unnest($2, $3, $4) AS n (session_id, asked_at, driver) USING (session_id, asked_at)"
    "   WHERE b.driver IS NULL AND EXISTS (SELECT FROM turn) FOR UPDATE OF b SKIP LOCKED)"
    " UPDATE berths b SET driver = free.driver FROM free WHERE b.session_id = free.session_id"
    " RETURNING b.session_id, b.asked_at, b.driver";

static void read_placements(PlacementPlan *plan, const PGresult *reservations) {
    for (int i = 0; i < PQntuples(reservations); i++) {
        PgRow row = {reservations, i, 3};
        Placement placement = {.session = pg_next_text(&row)};
        placement.owner = pg_next_text(&row);
        placement.version = pg_next_int(&row);
        placement.driver = pg_next_text(&row);
        const Reservation *reservation =
            wire_decode(plan->arena, &WIRE_RESERVATION, pg_next_bytes(&row), IGNORE_ERROR);
        if (reservation) {
            placement.reservation = *reservation;
            *ARRAY_PUSH(plan->arena, &plan->placements) = placement;
        }
    }
}

static void read_drivers(PlacementPlan *plan, json_t *roster, Slice switches) {
    const char *name = NULL;
    json_t *about = NULL;
    json_object_foreach (roster, name, about) {
        if (text_equal(json_text_at(about, "role"), DRIVER_ROLE)) {
            *ARRAY_PUSH(plan->arena, &plan->drivers) =
                (DriverInfo){name,
                             json_text_at(about, "provider"),
                             json_int_at(about, "capacity"),
                             slice_contains(switches, slice_of(name)),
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
    SCOPED(PgArray) sessions = {PG_TEXT};
    SCOPED(PgArray) asked = {PG_TIME};
    SCOPED(PgArray) drivers = {PG_TEXT};
    EACH (placement, plan->placements) {
        if (placement->decision == DECISION_GRANT) {
            pg_array_add(&sessions, pg_text(placement->session));
            pg_array_add(&asked, pg_time(placement->reservation.asked_ms));
            pg_array_add(&drivers, pg_text(placement->driver));
        } else if (placement->decision == DECISION_REFUSE ||
                   placement->decision == DECISION_DEFER) {
            refuse(waiter_of(placer, placement->session, placement->reservation.asked_ms),
                   placement->why, placement->decision == DECISION_DEFER);
        } else if (*placement->driver) {
            admit(waiter_of(placer, placement->session, placement->reservation.asked_ms), plan,
                  placement->driver);
        }
    }
    if (sessions.count == 0) {
        return true;
    }
    OWNED(PGresult) granted = pg_query(
        placer->database, GRANT,
        PG_PARAMS(pg_int(round), pg_array(&sessions), pg_array(&asked), pg_array(&drivers)), err);
    for (int i = 0; i < PQntuples(granted); i++) {
        PgRow row = {granted, i};
        const char *session = pg_next_text(&row);
        int64_t asked_ms = pg_next_time(&row);
        admit(waiter_of(placer, session, asked_ms), plan, pg_next_text(&row));
    }
    placer->asked |= granted && PQntuples(granted) == 0; /* another placer came first */
    return granted != NULL;
}

static bool send_nudges(Placer *placer, const PlacementPlan *plan, Error *err) {
    Nudges nudges = {0};
    EACH (placement, plan->placements) {
        if (placement->decision == DECISION_SAVE) {
            nudge_add(plan->arena, &nudges, placement->session, placement->version,
                      &AUTOSAVE_WORKFLOW, &(CheckpointInput){0});
        } else if (placement->decision == DECISION_SLEEP) {
            int64_t quiet_ms = text_equal(placement->why, REASON_IDLE)
                                   ? plan->idle_ms
                                   : min_int(IN_USE_MS, plan->idle_ms);
            SleepInput input = {placement->why, !placement->urgent, placement->reservation.used_ms,
                                placement->urgent ? 0 : quiet_ms};
            nudge_add(plan->arena, &nudges, placement->session, placement->version, &SLEEP_WORKFLOW,
                      &input);
        }
    }
    return nudges_send(placer->database, placer->queue, nudges, err);
}

static bool run_round(Placer *placer, Error *err) {
    OWNED(PGresult) reservations = pg_query(placer->database, RESERVATIONS, PG_NO_PARAMS, err);
    if (PQntuples(reservations) == 0) {
        return reservations != NULL;
    }
    OWNED(json_t) roster = roster_read(placer->queue, err);
    if (!roster) {
        return false;
    }
    SCOPED(Arena) arena = {0};
    PlacementPlan plan = {&arena, clock_now_ms(), placer->settings->sandbox_idle_s * SECOND_MS,
                          placer->settings->user_sandboxes};
    PgRow first = {reservations};
    int64_t round = pg_next_int(&first);
    read_drivers(&plan, roster, pg_next_bytes(&first));
    plan.templates_exist = pg_next_bool(&first);
    read_placements(&plan, reservations);
    plan_make(&plan);
    return commit_grants(placer, &plan, round, err) && send_nudges(placer, &plan, err);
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
