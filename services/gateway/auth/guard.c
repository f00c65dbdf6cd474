#include "services/gateway/auth/guard.h"

#include "common/base/map.h"
#include "services/gateway/auth/access.h"

#include <sys/socket.h>

#define REPO_ROUND_MS (10 * SECOND_MS)
/* So few that nobody else waits long for the loop or for Postgres. */
#define WARDS_AT_ONCE 128

struct Guard {
    Gateway *gateway;
    List wards;
    int64_t alerts;
    Cond alerted;
    FiberGroup fibers;
};

/* A copy of what wards claim, since they may come and go while it is judged. */
typedef struct {
    Claim claim;
    bool lost;
} Case;

typedef struct {
    ARRAY(Case *) cases;
    Map by_label;
    bool any_lost;
    Arena arena;
} Docket;

static void docket_free(Docket *docket) {
    map_free(&docket->by_label);
    arena_free(&docket->arena);
}
DEFINE_SCOPED(Docket, docket_free)

static Claim claim_copy(Claim claim, Arena *arena) {
    return (Claim){arena_text(arena, slice_of(claim.session)),
                   arena_text(arena, slice_of(claim.ground)),
                   arena_text(arena, slice_of(claim.holder)), claim.needed};
}

static void docket_add(Docket *docket, const Ward *ward) {
    if (!map_get(&docket->by_label, ward->label)) {
        Case *next = arena_alloc(&docket->arena, sizeof(Case));
        next->claim = claim_copy(ward->claim, &docket->arena);
        map_put(&docket->by_label, ward->label, next);
        *ARRAY_PUSH(&docket->arena, &docket->cases) = next;
    }
}

static void end_the_lost(Guard *guard, const Docket *docket) {
    if (!docket->any_lost) {
        return;
    }
    LIST_EACH (ward, &guard->wards, Ward, node) {
        const Case *judged = map_get(&docket->by_label, ward->label);
        if (judged && judged->lost) {
            ward->end(ward->arg);
        }
    }
}

static bool judge_standings(Guard *guard, Docket *docket) {
    static const char SQL[] =
        "SELECT EXISTS (SELECT FROM open_shares WHERE id = n.ground), c.role, c.writes,"
        "  (SELECT min(access) FROM standings WHERE session_id = n.session AND user_id = c.user_id)"
        " FROM unnest($1, $2) WITH ORDINALITY AS n (ground, session, place)"
        " LEFT JOIN callers c ON c.id = n.ground ORDER BY place";
    SCOPED(PgArray) grounds = {PG_TEXT};
    SCOPED(PgArray) sessions = {PG_TEXT};
    EACH (next, docket->cases) {
        pg_array_add(&grounds, pg_text((*next)->claim.ground));
        pg_array_add(&sessions, pg_text((*next)->claim.session));
    }
    OWNED(PGresult) found =
        pg_query(guard->gateway->database, SQL, PG_PARAMS(pg_array(&grounds), pg_array(&sessions)),
                 IGNORE_ERROR);
    for (int i = 0; i < PQntuples(found) && (size_t)i < docket->cases.count; i++) {
        Case *judged = docket->cases.items[i];
        PgRow row = {found, i};
        bool shared = pg_next_bool(&row);
        Caller caller = {.role = role_parse(pg_next_text(&row))};
        caller.writes = pg_next_bool(&row);
        judged->lost = !shared && !caller_may(&caller, judged->claim.needed, pg_next_text(&row));
        docket->any_lost |= judged->lost;
    }
    return found != NULL;
}

/* Wards come and go meanwhile, but those that have yet to have their turn stay in front. */
static void check_standings(Guard *guard) {
    for (size_t left = guard->wards.count; left; left = min_size(left, guard->wards.count)) {
        SCOPED(Docket) docket = {0};
        for (; left && docket.cases.count < WARDS_AT_ONCE; left--) {
            docket_add(&docket, LIST_ITEM(list_rotate(&guard->wards), Ward, node));
        }
        if (!judge_standings(guard, &docket)) {
            return;
        }
        end_the_lost(guard, &docket);
    }
}

/* This may ask GitHub, so it has rounds of its own. */
static void check_repositories(Guard *guard) {
    SCOPED(Docket) docket = {0};
    LIST_EACH (ward, &guard->wards, Ward, node) {
        if (ward->claim.needed == MAY_PROMPT) {
            docket_add(&docket, ward);
        }
    }
    EACH (next, docket.cases) {
        const Claim *claim = &(*next)->claim;
        Call call = {guard->gateway, .arena = &docket.arena};
        (*next)->lost = caller_by_key(guard->gateway->database, claim->ground, call.arena,
                                      &call.caller, &call.err) &&
                        call.caller.user && !access_session(&call, claim->session, MAY_PROMPT) &&
                        error_is(&call.err, ERR_REPO_DENIED);
        docket.any_lost |= (*next)->lost;
    }
    end_the_lost(guard, &docket);
}

static void patrol(Guard *guard, int64_t round_ms, void (*check)(Guard *)) {
    for (int64_t heeded = 0; !fiber_cancelled();) {
        if (heeded == guard->alerts) {
            cond_wait(&guard->alerted, deadline_in(round_ms), IGNORE_ERROR);
        }
        heeded = guard->alerts;
        check(guard);
    }
}

static void patrol_standings(void *guard) {
    patrol(guard, GUARD_ROUND_MS, check_standings);
}

static void patrol_repositories(void *guard) {
    patrol(guard, REPO_ROUND_MS, check_repositories);
}

Guard *guard_start(Gateway *gateway) {
    Guard *guard = NEW(Guard);
    guard->gateway = gateway;
    group_spawn(&guard->fibers, patrol_standings, guard);
    group_spawn(&guard->fibers, patrol_repositories, guard);
    return guard;
}

void guard_stop(Guard *guard) {
    group_stop(&guard->fibers);
    REQUIRE(guard->wards.count == 0);
    free(guard);
}

void guard_alert(Guard *guard) {
    guard->alerts++;
    cond_wake_all(&guard->alerted);
}

size_t guard_count(const Guard *guard, const char *holder) {
    size_t count = 0;
    LIST_EACH (ward, &guard->wards, Ward, node) {
        count += text_equal(ward->claim.holder, holder);
    }
    return count;
}

void ward_begin(Ward *ward, Guard *guard, Claim claim, void (*end)(void *arg), void *arg) {
    *ward = (Ward){guard, .end = end, .arg = arg};
    ward->claim = claim_copy(claim, &ward->arena);
    ward->label = arena_printf(&ward->arena, "%s %s %d", claim.ground, claim.session, claim.needed);
    list_append(&guard->wards, &ward->node);
}

static void shut_down(void *socket) {
    shutdown(socket_fd(socket), SHUT_RDWR);
}

void ward_socket(Ward *ward, Guard *guard, Claim claim, Socket *socket) {
    ward_begin(ward, guard, claim, shut_down, socket);
}

void ward_release(Ward *ward) {
    if (ward->guard) {
        list_remove(&ward->guard->wards, &ward->node);
        arena_free(&ward->arena);
        ward->guard = NULL;
    }
}
