/*
 * Ends what stays open (event streams, terminals, previews' connections) once the access that it
 * was opened with is lost. The gateway that made the change acts at once, and the others within
 * REVOKER_ROUND_MS. While Postgres is away, nothing is ended.
 */
#pragma once

#include "services/gateway/auth/access.h"

#define REVOKER_ROUND_MS (2 * SECOND_MS)

typedef struct Revoker Revoker;

Revoker *revoker_start(Gateway *gateway);
/* Every Revocable must have been released. */
void revoker_stop(Revoker *revoker);
/* Says that somebody has just lost some access. */
void revoker_alert(Revoker *revoker);
/* Counts the Revocables that have that holder. */
size_t revoker_count(const Revoker *revoker, const char *holder);

typedef struct {
    const char *session;
    const char *credential; /* This is the id of the key, or of the share link. */
    const char *holder;     /* This is the id of the user, or again of the link. */
    AccessLevel needed;
} AccessClaim;

static inline AccessClaim access_claim(const Caller *caller, const char *session,
                                       AccessLevel needed) {
    return (AccessClaim){session, caller->key, caller->user, needed};
}

/* One thing that is ended when its claim no longer holds. It begins zeroed, and must not move. */
typedef struct {
    Revoker *revoker;
    ListNode node;
    AccessClaim claim;
    const char *label; /* Equal claims have the same label. */
    void (*end)(void *arg);
    void *arg;
    Arena arena;
} Revocable;

/* `end` must not wait. It is called again in each round, until the Revocable has been released. */
void revocable_begin(Revocable *revocable, Revoker *revoker, AccessClaim claim,
                     void (*end)(void *arg), void *arg);
/* This one is ended by shutting down `socket`, which must outlive it. */
void revocable_socket(Revocable *revocable, Revoker *revoker, AccessClaim claim, Socket *socket);
void revocable_release(Revocable *revocable);
DEFINE_SCOPED(Revocable, revocable_release)
