#include "services/scheduler/placement/plan.h"

#include "common/base/map.h"
#include "services/shared/providers.h"

#include <string.h>

#define USER_MAX_AT_LEAST 16
/* Time for a driver of the wanted provider to start, or to be heard of after a wipe. */
#define PROVIDER_WAIT_MS (30 * SECOND_MS)

typedef ARRAY(Placement *) Placements;

typedef struct {
    int64_t live;
    int64_t waiting;
    bool none_to_evict;
} Owner;

typedef struct {
    PlacementPlan *plan;
    Map owners;
    int64_t user_max;
    Placements waiting;
    Placements yielding; /* Those that are leaving come first, and then those idle the longest. */
} Planner;

static void planner_free(Planner *planner) {
    map_free(&planner->owners);
}
DEFINE_SCOPED(Planner, planner_free)

DriverInfo *plan_driver(const PlacementPlan *plan, const char *name) {
    EACH (host, plan->drivers) {
        if (text_equal(host->name, name)) {
            return host;
        }
    }
    return NULL;
}

static Owner *owner_of(Planner *planner, const Placement *placement) {
    Owner *owner = map_get(&planner->owners, placement->owner);
    if (!owner) {
        owner = arena_alloc(planner->plan->arena, sizeof(Owner));
        map_put(&planner->owners, placement->owner, owner);
    }
    return owner;
}

static bool is_leaving(const Placement *placement) {
    return placement->reservation.leaving || placement->decision == DECISION_SLEEP;
}

static bool is_in_use(const PlacementPlan *plan, const Reservation *reservation) {
    return reservation->busy ||
           plan->now_ms - reservation->direct_use_ms < min_int(IN_USE_MS, plan->idle_ms);
}

static void send_to_sleep(Placement *placement, const char *why) {
    if (!is_leaving(placement)) {
        placement->decision = DECISION_SLEEP;
        placement->why = why;
    }
}

static void tend(const PlacementPlan *plan, Placement *placement, const DriverInfo *host) {
    const Reservation *reservation = &placement->reservation;
    int64_t idle_ms = plan->now_ms - reservation->used_ms;
    if (reservation->ends_ms && reservation->ends_ms - plan->now_ms < ROLLOVER_MARGIN_MS) {
        send_to_sleep(placement, "lifetime");
        placement->urgent = true;
    } else if (is_in_use(plan, reservation)) {
        return;
    } else if (idle_ms >= plan->idle_ms) {
        send_to_sleep(placement, REASON_IDLE);
    } else if (host && host->draining) {
        send_to_sleep(placement, "drain");
    } else if (host && reservation->unsaved && idle_ms >= CHECKPOINT_AFTER_MS) {
        placement->decision = DECISION_SAVE;
    }
}

static int compare(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

static int by_rank(const void *left, const void *right) {
    const Placement *a = *(Placement *const *)left;
    const Placement *b = *(Placement *const *)right;
    int order = compare(a->rank, b->rank);
    order = order ? order : compare(a->reservation.asked_ms, b->reservation.asked_ms);
    return order ? order : strcmp(a->session, b->session);
}

static void sort(Placements placements) {
    if (placements.count) {
        qsort(placements.items, placements.count, sizeof(Placement *), by_rank);
    }
}

static void survey(Planner *planner) {
    PlacementPlan *plan = planner->plan;
    EACH (placement, plan->placements) {
        if (text_empty(placement->driver)) {
            *ARRAY_PUSH(plan->arena, &planner->waiting) = placement;
            continue;
        }
        DriverInfo *host = plan_driver(plan, placement->driver);
        tend(plan, placement, host);
        if (host) {
            host->used++;
            owner_of(planner, placement)->live++;
        }
        if (host && (is_leaving(placement) || !is_in_use(plan, &placement->reservation))) {
            placement->rank = is_leaving(placement) ? -1 : placement->reservation.used_ms;
            *ARRAY_PUSH(plan->arena, &planner->yielding) = placement;
        }
    }
    sort(planner->yielding);
    /* They are sorted by age, and then by how many their owner would have before each. */
    sort(planner->waiting);
    EACH (placement, planner->waiting) {
        Owner *owner = owner_of(planner, *placement);
        (*placement)->rank = owner->live + owner->waiting++;
    }
    sort(planner->waiting);
}

static bool has_provider(const DriverInfo *host, const Reservation *reservation) {
    return text_empty(reservation->provider) || text_equal(reservation->provider, host->provider);
}

static bool is_provided(const PlacementPlan *plan, const Reservation *reservation) {
    EACH (host, plan->drivers) {
        if (has_provider(host, reservation)) {
            return true;
        }
    }
    return false;
}

static bool has_waited_for_provider(const PlacementPlan *plan, const Reservation *reservation) {
    return plan->now_ms - reservation->asked_ms > PROVIDER_WAIT_MS &&
           !is_provided(plan, reservation);
}

/* The sessions of an installation that has changed its provider follow it, if they can. */
static void follow_provider(const PlacementPlan *plan, Reservation *reservation) {
    const char *successor = provider_successor(reservation->provider);
    if (successor && reservation->restorable && has_waited_for_provider(plan, reservation) &&
        is_provided(plan, &(Reservation){.provider = successor})) {
        reservation->provider = successor;
    }
}

static bool may_take(const PlacementPlan *plan, const DriverInfo *host,
                     const Reservation *reservation) {
    if (reservation->pinned && plan_driver(plan, reservation->home)) {
        return text_equal(host->name, reservation->home);
    }
    return has_provider(host, reservation) && !host->draining && text_empty(host->fault);
}

/* Its home comes first, as it wakes there without a restore; then wherever there is most room. */
static int64_t appeal(const DriverInfo *host, const Reservation *reservation) {
    if (text_equal(host->name, reservation->avoided_driver)) {
        return 0;
    }
    return text_equal(host->name, reservation->home) ? INT64_MAX : host->capacity - host->used;
}

static DriverInfo *choose_host(const PlacementPlan *plan, const Reservation *reservation) {
    DriverInfo *best = NULL;
    EACH (host, plan->drivers) {
        if (host->used < host->capacity && may_take(plan, host, reservation) &&
            (!best || appeal(host, reservation) > appeal(best, reservation))) {
            best = host;
        }
    }
    return best;
}

/* For a placement that no host can take just now. It gets no decision if it only has to wait for
 * room.
 */
static void turn_away(const PlacementPlan *plan, Placement *placement) {
    const Reservation *reservation = &placement->reservation;
    const DriverInfo *faulty = NULL;
    EACH (host, plan->drivers) {
        if (may_take(plan, host, reservation)) {
            return;
        }
        if (has_provider(host, reservation) && !text_empty(host->fault) &&
            (!faulty || host->outage)) {
            faulty = host;
        }
    }
    if (faulty) {
        placement->decision = faulty->outage ? DECISION_DEFER : DECISION_REFUSE;
        placement->why =
            arena_printf(plan->arena, "sandboxes keep failing to start: %s", faulty->fault);
    } else if (plan->drivers.count && has_waited_for_provider(plan, reservation)) {
        placement->decision = DECISION_REFUSE;
        placement->why =
            arena_printf(plan->arena, "the session needs the %s provider, which no driver has",
                         reservation->provider);
    }
}

/* Returns false if no sandbox's going would help. */
static bool make_room(Planner *planner, const Placement *waiter, bool own_only) {
    const PlacementPlan *plan = planner->plan;
    EACH (candidate, planner->yielding) {
        Placement *placement = *candidate;
        if (!placement->promised && (own_only ? text_equal(placement->owner, waiter->owner)
                                              : may_take(plan, plan_driver(plan, placement->driver),
                                                         &waiter->reservation))) {
            placement->promised = true;
            send_to_sleep(placement, own_only ? "quota" : "capacity");
            return true;
        }
    }
    return false;
}

static void grant(Placement *placement, const char *driver) {
    placement->decision = DECISION_GRANT;
    placement->driver = driver;
}

static void seat(Planner *planner, Placement *placement) {
    PlacementPlan *plan = planner->plan;
    const Reservation *reservation = &placement->reservation;
    Owner *owner = owner_of(planner, placement);
    if (reservation->pinned && !reservation->driver_lost && !plan_driver(plan, reservation->home)) {
        grant(placement, reservation->home); /* Its start does the waiting. */
        return;
    }
    if (owner->live >= planner->user_max) {
        owner->none_to_evict = owner->none_to_evict || !make_room(planner, placement, true);
        return;
    }
    DriverInfo *host = choose_host(plan, reservation);
    if (host) {
        grant(placement, host->name);
        host->used++;
        owner->live++;
    } else if (!make_room(planner, placement, false)) {
        turn_away(plan, placement);
    }
}

void plan_make(PlacementPlan *plan) {
    int64_t room = 0;
    EACH (host, plan->drivers) {
        room += host->draining ? 0 : host->capacity;
    }
    SCOPED(Planner) planner = {plan};
    planner.user_max =
        plan->user_max ? plan->user_max : max_int(room - room / 10, USER_MAX_AT_LEAST);
    survey(&planner);
    EACH (placement, planner.waiting) {
        follow_provider(plan, &(*placement)->reservation);
        seat(&planner, *placement);
    }
}
