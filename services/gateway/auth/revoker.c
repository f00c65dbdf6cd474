#include "services/gateway/auth/revoker.h"

#include "common/base/map.h"
#include "services/gateway/auth/access.h"

#include <sys/socket.h>

#define REPO_ROUND_MS (10 * SECOND_MS)
/* So few that nobody else waits long for the loop or for Postgres. */
#define CLAIMS_AT_ONCE 128

struct Revoker {
    Gateway *gateway;
    List revocables;
    int64_t alerts;
    Cond alerted;
    FiberGroup fibers;
};

/* A copy of what revocables claim, since they may come and go while it is judged. */
typedef struct {
    AccessClaim claim;
    bool lost;
} CheckedClaim;

typedef struct {
    ARRAY(CheckedClaim *) claims;
    Map by_label;
    bool any_lost;
    Arena arena;
} ClaimBatch;

static void batch_free(ClaimBatch *batch) {
    map_free(&batch->by_label);
    arena_free(&batch->arena);
}
DEFINE_SCOPED(ClaimBatch, batch_free)

static AccessClaim claim_copy(AccessClaim claim, Arena *arena) {
    return (AccessClaim){arena_text(arena, slice_of(claim.session)),
                         arena_text(arena, slice_of(claim.credential)),
                         arena_text(arena, slice_of(claim.holder)), claim.needed};
}

static void batch_add(ClaimBatch *batch, const Revocable *revocable) {
    if (!map_get(&batch->by_label, revocable->label)) {
        CheckedClaim *next = arena_alloc(&batch->arena, sizeof(CheckedClaim));
        next->claim = claim_copy(revocable->claim, &batch->arena);
        map_put(&batch->by_label, revocable->label, next);
        *ARRAY_PUSH(&batch->arena, &batch->claims) = next;
    }
}

static void end_revoked(Revoker *revoker, const ClaimBatch *batch) {
    if (!batch->any_lost) {
        return;
    }
    LIST_EACH (revocable, &revoker->revocables, Revocable, node) {
        const CheckedClaim *judged = map_get(&batch->by_label, revocable->label);
        if (judged && judged->lost) {
            revocable->end(revocable->arg);
        }
    }
}

static bool check_batch(Revoker *revoker, ClaimBatch *batch) {
    static const char SQL[] =
        "SELECT EXISTS (SELECT FROM open_shares WHERE id = n.ground), c.role, c.writes,"
        "  (SELECT min(access) FROM standings WHERE session_id = n.session AND user_id = c.user_id)"
        " FROM unnest($1, $2) WITH ORDINALITY AS n (ground, session, place)"
        " LEFT JOIN callers c ON c.id = n.ground ORDER BY place";
    SCOPED(PgArray) credentials = {PG_TEXT};
    SCOPED(PgArray) sessions = {PG_TEXT};
    EACH (next, batch->claims) {
        pg_array_add(&credentials, pg_text((*next)->claim.credential));
        pg_array_add(&sessions, pg_text((*next)->claim.session));
    }
    OWNED(PGresult) found =
        pg_query(revoker->gateway->database, SQL,
                 PG_PARAMS(pg_array(&credentials), pg_array(&sessions)), IGNORE_ERROR);
    for (int i = 0; i < PQntuples(found) && (size_t)i < batch->claims.count; i++) {
        CheckedClaim *judged = batch->claims.items[i];
        PgRow row = {found, i};
        bool shared = pg_next_bool(&row);
        Caller caller = {.role = role_parse(pg_next_text(&row))};
        caller.writes = pg_next_bool(&row);
        judged->lost = !shared && !caller_may(&caller, judged->claim.needed, pg_next_text(&row));
        batch->any_lost |= judged->lost;
    }
    return found != NULL;
}

/* Wards come and go meanwhile, but those that have yet to have their turn stay in front. */
static void check_memberships(Revoker *revoker) {
    for (size_t left = revoker->revocables.count; left;
         left = min_size(left, revoker->revocables.count)) {
        SCOPED(ClaimBatch) batch = {0};
        for (; left && batch.claims.count < CLAIMS_AT_ONCE; left--) {
            batch_add(&batch, LIST_ITEM(list_rotate(&revoker->revocables), Revocable, node));
        }
        if (!check_batch(revoker, &batch)) {
            return;
        }
        end_revoked(revoker, &batch);
    }
}

/* This may ask GitHub, so it has rounds of its own. */
static void check_repositories(Revoker *revoker) {
    SCOPED(ClaimBatch) batch = {0};
    LIST_EACH (revocable, &revoker->revocables, Revocable, node) {
        if (revocable->claim.needed == MAY_PROMPT) {
            batch_add(&batch, revocable);
        }
    }
    EACH (next, batch.claims) {
        const AccessClaim *claim = &(*next)->claim;
        Call call = {revoker->gateway, .arena = &batch.arena};
        (*next)->lost = caller_by_key(revoker->gateway->database, claim->credential, call.arena,
                                      &call.caller, &call.err) &&
                        call.caller.user && !access_session(&call, claim->session, MAY_PROMPT) &&
                        error_is(&call.err, ERR_REPO_DENIED);
        batch.any_lost |= (*next)->lost;
    }
    end_revoked(revoker, &batch);
}

static void check_in_rounds(Revoker *revoker, int64_t round_ms, void (*check)(Revoker *)) {
    for (int64_t heeded = 0; !fiber_cancelled();) {
        if (heeded == revoker->alerts) {
            cond_wait(&revoker->alerted, deadline_in(round_ms), IGNORE_ERROR);
        }
        heeded = revoker->alerts;
        check(revoker);
    }
}

static void keep_checking_memberships(void *revoker) {
    check_in_rounds(revoker, REVOKER_ROUND_MS, check_memberships);
}

static void keep_checking_repositories(void *revoker) {
    check_in_rounds(revoker, REPO_ROUND_MS, check_repositories);
}

Revoker *revoker_start(Gateway *gateway) {
    Revoker *revoker = NEW(Revoker);
    revoker->gateway = gateway;
    group_spawn(&revoker->fibers, keep_checking_memberships, revoker);
    group_spawn(&revoker->fibers, keep_checking_repositories, revoker);
    return revoker;
}

void revoker_stop(Revoker *revoker) {
    group_stop(&revoker->fibers);
    REQUIRE(revoker->revocables.count == 0);
    free(revoker);
}

void revoker_alert(Revoker *revoker) {
    revoker->alerts++;
    cond_wake_all(&revoker->alerted);
}

size_t revoker_count(const Revoker *revoker, const char *holder) {
    size_t count = 0;
    LIST_EACH (revocable, &revoker->revocables, Revocable, node) {
        count += text_equal(revocable->claim.holder, holder);
    }
    return count;
}

void revocable_begin(Revocable *revocable, Revoker *revoker, AccessClaim claim,
                     void (*end)(void *arg), void *arg) {
    *revocable = (Revocable){revoker, .end = end, .arg = arg};
    revocable->claim = claim_copy(claim, &revocable->arena);
    revocable->label =
        arena_printf(&revocable->arena, "%s %s %d", claim.credential, claim.session, claim.needed);
    list_append(&revoker->revocables, &revocable->node);
}

static void shut_down(void *socket) {
    shutdown(socket_fd(socket), SHUT_RDWR);
}

void revocable_socket(Revocable *revocable, Revoker *revoker, AccessClaim claim, Socket *socket) {
    revocable_begin(revocable, revoker, claim, shut_down, socket);
}

void revocable_release(Revocable *revocable) {
    if (revocable->revoker) {
        list_remove(&revocable->revoker->revocables, &revocable->node);
        arena_free(&revocable->arena);
        revocable->revoker = NULL;
    }
}
