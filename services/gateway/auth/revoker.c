#include "services/gateway/auth/revoker.h"

#include <sys/socket.h>

#define REPO_ROUND_MS (10 * SECOND_MS)
/* These are so few that nobody else waits long for the loop or for Postgres. */
#define CLAIMS_AT_ONCE 128

struct Revoker {
    Gateway *gateway;
    List revocables;
    int64_t alerts;
    Cond alerted;
    FiberGroup fibers;
};

/* The claim is a copy, since a Revocable may be released while it is being checked. */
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
        const CheckedClaim *checked = map_get(&batch->by_label, revocable->label);
        if (checked && checked->lost) {
            revocable->end(revocable->arg);
        }
    }
}

static bool check_batch(Revoker *revoker, ClaimBatch *batch) {
    Strings credentials = {0};
    Strings sessions = {0};
    EACH (next, batch->claims) {
        strings_add(&batch->arena, &credentials, (*next)->claim.credential);
        strings_add(&batch->arena, &sessions, (*next)->claim.session);
    }
    CredentialAccesses found = {0};
    bool answered =
        credentials_select(db_of(revoker->gateway->database, &batch->arena, IGNORE_ERROR),
                           credentials, sessions, &found);
    for (size_t i = 0; i < found.count && i < batch->claims.count; i++) {
        const CredentialAccess *held = &found.items[i];
        CheckedClaim *checked = batch->claims.items[i];
        checked->lost =
            !held->is_open_share && !caller_may(&held->caller, checked->claim.needed, held->access);
        batch->any_lost |= checked->lost;
    }
    return answered;
}

/* Revocables come and go meanwhile, but those that have yet to have their turn stay in front. */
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

/* This may ask a forge, so it has rounds of its own. */
static void check_repositories(Revoker *revoker) {
    SCOPED(ClaimBatch) batch = {0};
    LIST_EACH (revocable, &revoker->revocables, Revocable, node) {
        if (revocable->claim.needed == MAY_PROMPT) {
            batch_add(&batch, revocable);
        }
    }
    EACH (next, batch.claims) {
        const AccessClaim *claim = &(*next)->claim;
        Context ctx = context_of(revoker->gateway, &batch.arena, (Caller){0});
        (*next)->lost = caller_by_key(ctx.db, claim->credential, &ctx.caller) && ctx.caller.user &&
                        !access_session(&ctx, claim->session, MAY_PROMPT) &&
                        error_is(ctx.err, ERR_REPO_DENIED);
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
    socket_shut(socket, SHUT_RDWR);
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
