#include "services/scheduler/placement/plan.h"

#include "common/base/map.h"
#include "services/shared/providers.h"

#include <string.h>

#define USER_MAX_AT_LEAST 16
#define SHORTLIST_AT_LEAST 2
/* Time for a driver of the wanted provider to start, or to be heard of after a wipe. */
#define PROVIDER_WAIT_MS (30 * SECOND_MS)

typedef ARRAY(Placement *) Placements;

typedef struct {
    int64_t live;
    int64_t waiting;
} Owner;

/* One that waits, and can be seated only if another goes. */
typedef struct {
    Placement *waiter;
    bool own_only; /* Its owner is at their quota. */
} Claim;

typedef struct {
    PlacementPlan *plan;
    Map owners;
    int64_t user_max;
    Placements waiting;
    Placements leaving;
    Placements idle;     /* The longest idle come first. */
    ARRAY(Claim) claims; /* Those that are leaving are not enough for these. */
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

static Owner *owner_of(Planner *planner, const char *name) {
    Owner *owner = map_get(&planner->owners, name);
    if (!owner) {
        owner = arena_alloc(planner->plan->arena, sizeof(Owner));
        map_put(&planner->owners, name, owner);
    }
    return owner;
}

static bool is_leaving(const Placement *placement) {
    return placement->reservation.leaving || placement->decision == DECISION_SLEEP;
}

int64_t plan_in_use_ms(const PlacementPlan *plan) {
    return min_int(IN_USE_MS, plan->idle_ms);
}

static bool is_in_use(const PlacementPlan *plan, const Reservation *reservation) {
    return reservation->busy || plan->now_ms - reservation->direct_use_ms < plan_in_use_ms(plan);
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
    EACH (holding, plan->holdings) {
        DriverInfo *host = plan_driver(plan, holding->driver);
        if (host) {
            *(*holding->owner ? &owner_of(planner, holding->owner)->live : &host->used) +=
                holding->count;
        }
    }
    EACH (placement, plan->placements) {
        if (text_empty(placement->driver)) {
            *ARRAY_PUSH(plan->arena, &planner->waiting) = placement;
            continue;
        }
        DriverInfo *host = plan_driver(plan, placement->driver);
        tend(plan, placement, host);
        if (host && is_leaving(placement)) {
            *ARRAY_PUSH(plan->arena, &planner->leaving) = placement;
        } else if (host && !is_in_use(plan, &placement->reservation)) {
            placement->rank = placement->reservation.used_ms;
            *ARRAY_PUSH(plan->arena, &planner->idle) = placement;
        }
    }
    sort(planner->leaving);
    sort(planner->idle);
    /* They are sorted by age, and then by how many their owner would have before each. */
    sort(planner->waiting);
    EACH (placement, planner->waiting) {
        Owner *owner = owner_of(planner, (*placement)->owner);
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
static bool make_room(const PlacementPlan *plan, Claim claim, Placements candidates) {
    EACH (candidate, candidates) {
        Placement *placement = *candidate;
        if (!placement->promised &&
            (claim.own_only ? text_equal(placement->owner, claim.waiter->owner)
                            : may_take(plan, plan_driver(plan, placement->driver),
                                       &claim.waiter->reservation))) {
            placement->promised = true;
            send_to_sleep(placement, claim.own_only ? "quota" : "capacity");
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
    Owner *owner = owner_of(planner, placement->owner);
    if (reservation->pinned && !reservation->driver_lost && !plan_driver(plan, reservation->home)) {
        grant(placement, reservation->home); /* Its start does the waiting. */
        return;
    }
    Claim claim = {placement, owner->live >= planner->user_max};
    DriverInfo *host = claim.own_only ? NULL : choose_host(plan, reservation);
    if (host) {
        grant(placement, host->name);
        host->used++;
        owner->live++;
    } else if (!make_room(plan, claim, planner->leaving)) {
        *ARRAY_PUSH(plan->arena, &planner->claims) = claim;
    }
}

/* Adds a name to what the next round should have, and notes if this round lacks it. */
static void want(PlacementPlan *plan, Strings *wanted, Strings had, const char *name) {
    if (!strings_have(*wanted, name)) {
        strings_add(plan->arena, wanted, name);
        plan->unfinished |= !strings_have(had, name);
    }
}

static void want_candidates(PlacementPlan *plan, Claim claim) {
    Shortlist *wanted = &plan->wanted;
    if (claim.own_only && !wanted->owners.count) {
        EACH (host, plan->drivers) {
            if (!host->draining) {
                want(plan, &wanted->among, plan->shortlist.among, host->name);
            }
        }
        plan->unfinished |= wanted->among.count != plan->shortlist.among.count;
    }
    if (claim.own_only) {
        want(plan, &wanted->owners, plan->shortlist.owners, claim.waiter->owner);
        return;
    }
    EACH (host, plan->drivers) {
        if (may_take(plan, host, &claim.waiter->reservation)) {
            want(plan, &wanted->drivers, plan->shortlist.drivers, host->name);
        }
    }
}

/*
 * Claims are met in order, and only while the shortlist is sure to hold the best candidate. So each
 * eviction is the one that a view of every sandbox would give.
 */
static void evict(Planner *planner) {
    PlacementPlan *plan = planner->plan;
    int64_t evicted = 0;
    EACH (claim, planner->claims) {
        want_candidates(plan, *claim);
        plan->unfinished |= evicted >= plan->shortlist.depth;
        if (plan->unfinished) {
            continue;
        }
        if (make_room(plan, *claim, planner->idle)) {
            evicted++;
        } else if (!claim->own_only) {
            turn_away(plan, claim->waiter);
        }
    }
    /* It must not shrink before the plan is finished, or two rounds could undo each other. */
    plan->wanted.depth = max_int(max_int(2 * evicted, SHORTLIST_AT_LEAST),
                                 plan->unfinished ? plan->shortlist.depth : 0);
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
    evict(&planner);
}
