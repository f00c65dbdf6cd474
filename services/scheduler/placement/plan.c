#include "services/scheduler/placement/plan.h"

#include "common/base/map.h"

#include <string.h>

#define USER_MAX_AT_LEAST 16
/* Time for a driver of the wanted provider to start, or to be heard of after a wipe. */
#define PROVIDER_WAIT_MS (30 * SECOND_MS)

typedef ARRAY(Tenant *) Tenants;

typedef struct {
    int64_t live;
    int64_t waiting;
    bool none_to_evict;
} Owner;

typedef struct {
    Plan *plan;
    Map owners;
    int64_t user_max;
    Tenants waiting;
    Tenants yielding; /* those already leaving, and then the idle, the longest first */
} Planner;

static void planner_free(Planner *planner) {
    map_free(&planner->owners);
}
DEFINE_SCOPED(Planner, planner_free)

Host *plan_host(const Plan *plan, const char *name) {
    EACH (host, plan->hosts) {
        if (text_equal(host->name, name)) {
            return host;
        }
    }
    return NULL;
}

static Owner *owner_of(Planner *planner, const Tenant *tenant) {
    Owner *owner = map_get(&planner->owners, tenant->owner);
    if (!owner) {
        owner = arena_alloc(planner->plan->arena, sizeof(Owner));
        map_put(&planner->owners, tenant->owner, owner);
    }
    return owner;
}

static bool is_leaving(const Tenant *tenant) {
    return tenant->reservation.leaving || tenant->verdict == VERDICT_SLEEP;
}

static bool is_in_use(const Plan *plan, const Reservation *reservation) {
    return reservation->busy ||
           plan->now_ms - reservation->direct_use_ms < min_int(IN_USE_MS, plan->idle_ms);
}

static void send_to_sleep(Tenant *tenant, const char *why) {
    if (!is_leaving(tenant)) {
        tenant->verdict = VERDICT_SLEEP;
        tenant->why = why;
    }
}

static void tend(const Plan *plan, Tenant *tenant, const Host *host) {
    const Reservation *reservation = &tenant->reservation;
    int64_t idle_ms = plan->now_ms - reservation->used_ms;
    if (reservation->ends_ms && reservation->ends_ms - plan->now_ms < ROLLOVER_MARGIN_MS) {
        send_to_sleep(tenant, "lifetime");
        tenant->urgent = true;
    } else if (is_in_use(plan, reservation)) {
        return;
    } else if (idle_ms >= plan->idle_ms) {
        send_to_sleep(tenant, REASON_IDLE);
    } else if (host && host->draining) {
        send_to_sleep(tenant, "drain");
    } else if (host && reservation->unsaved && idle_ms >= CHECKPOINT_AFTER_MS) {
        tenant->verdict = VERDICT_SAVE;
    }
}

static int compare(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

static int by_rank(const void *left, const void *right) {
    const Tenant *a = *(Tenant *const *)left;
    const Tenant *b = *(Tenant *const *)right;
    int order = compare(a->rank, b->rank);
    order = order ? order : compare(a->reservation.asked_ms, b->reservation.asked_ms);
    return order ? order : strcmp(a->session, b->session);
}

static void sort(Tenants tenants) {
    if (tenants.count) {
        qsort(tenants.items, tenants.count, sizeof(Tenant *), by_rank);
    }
}

static void survey(Planner *planner) {
    Plan *plan = planner->plan;
    EACH (tenant, plan->tenants) {
        if (text_empty(tenant->driver)) {
            *ARRAY_PUSH(plan->arena, &planner->waiting) = tenant;
            continue;
        }
        Host *host = plan_host(plan, tenant->driver);
        tend(plan, tenant, host);
        if (host) {
            host->used++;
            owner_of(planner, tenant)->live++;
        }
        if (host && (is_leaving(tenant) || !is_in_use(plan, &tenant->reservation))) {
            tenant->rank = is_leaving(tenant) ? -1 : tenant->reservation.used_ms;
            *ARRAY_PUSH(plan->arena, &planner->yielding) = tenant;
        }
    }
    sort(planner->yielding);
    /* Once by age alone, and then by how many its owner would have before it. */
    sort(planner->waiting);
    EACH (tenant, planner->waiting) {
        Owner *owner = owner_of(planner, *tenant);
        (*tenant)->rank = owner->live + owner->waiting++;
    }
    sort(planner->waiting);
}

static bool has_provider(const Host *host, const Reservation *reservation) {
    return text_empty(reservation->provider) || text_equal(reservation->provider, host->provider);
}

static bool may_take(const Plan *plan, const Host *host, const Reservation *reservation) {
    if (reservation->pinned && plan_host(plan, reservation->home)) {
        return text_equal(host->name, reservation->home);
    }
    return has_provider(host, reservation) && !host->draining && text_empty(host->fault);
}

/* Its home comes first, as it wakes there without a restore; then wherever there is most room. */
static int64_t appeal(const Host *host, const Reservation *reservation) {
    if (text_equal(host->name, reservation->avoided_driver)) {
        return 0;
    }
    return text_equal(host->name, reservation->home) ? INT64_MAX : host->capacity - host->used;
}

static Host *choose_host(const Plan *plan, const Reservation *reservation) {
    Host *best = NULL;
    EACH (host, plan->hosts) {
        if (host->used < host->capacity && may_take(plan, host, reservation) &&
            (!best || appeal(host, reservation) > appeal(best, reservation))) {
            best = host;
        }
    }
    return best;
}

/* For a tenant that no host can take just now. It gets no verdict if it only has to wait for room.
 */
static void turn_away(const Plan *plan, Tenant *tenant) {
    const Reservation *reservation = &tenant->reservation;
    const Host *faulty = NULL;
    bool provided = false;
    EACH (host, plan->hosts) {
        if (may_take(plan, host, reservation)) {
            return;
        }
        provided |= has_provider(host, reservation);
        if (has_provider(host, reservation) && !text_empty(host->fault) &&
            (!faulty || host->outage)) {
            faulty = host;
        }
    }
    if (faulty) {
        tenant->verdict = faulty->outage ? VERDICT_DEFER : VERDICT_REFUSE;
        tenant->why =
            arena_printf(plan->arena, "sandboxes keep failing to start: %s", faulty->fault);
    } else if (plan->hosts.count && !provided &&
               plan->now_ms - reservation->asked_ms > PROVIDER_WAIT_MS) {
        tenant->verdict = VERDICT_REFUSE;
        tenant->why =
            arena_printf(plan->arena, "the session needs the %s provider, which no driver has",
                         reservation->provider);
    }
}

/* False if nobody's going would help. */
static bool make_room(Planner *planner, const Tenant *waiter, bool own_only) {
    const Plan *plan = planner->plan;
    EACH (candidate, planner->yielding) {
        Tenant *tenant = *candidate;
        if (!tenant->promised &&
            (own_only ? text_equal(tenant->owner, waiter->owner)
                      : may_take(plan, plan_host(plan, tenant->driver), &waiter->reservation))) {
            tenant->promised = true;
            send_to_sleep(tenant, own_only ? "quota" : "capacity");
            return true;
        }
    }
    return false;
}

static void grant(Tenant *tenant, const char *driver) {
    tenant->verdict = VERDICT_GRANT;
    tenant->driver = driver;
}

static void seat(Planner *planner, Tenant *tenant) {
    Plan *plan = planner->plan;
    const Reservation *reservation = &tenant->reservation;
    Owner *owner = owner_of(planner, tenant);
    if (reservation->pinned && !reservation->driver_lost && !plan_host(plan, reservation->home)) {
        grant(tenant, reservation->home); /* its start does the waiting */
        return;
    }
    if (owner->live >= planner->user_max) {
        owner->none_to_evict = owner->none_to_evict || !make_room(planner, tenant, true);
        return;
    }
    Host *host = choose_host(plan, reservation);
    if (host) {
        grant(tenant, host->name);
        host->used++;
        owner->live++;
    } else if (!make_room(planner, tenant, false)) {
        turn_away(plan, tenant);
    }
}

void plan_make(Plan *plan) {
    int64_t room = 0;
    EACH (host, plan->hosts) {
        room += host->draining ? 0 : host->capacity;
    }
    SCOPED(Planner) planner = {plan};
    planner.user_max =
        plan->user_max ? plan->user_max : max_int(room - room / 10, USER_MAX_AT_LEAST);
    survey(&planner);
    EACH (tenant, planner.waiting) {
        seat(&planner, *tenant);
    }
}
