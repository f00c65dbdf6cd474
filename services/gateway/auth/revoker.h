/*
 * Ends what stays open (event streams, terminals, previews' connections) once the access that it
 * was opened with is lost. The gateway that made the change acts at once, and the others within
 * REVOKER_ROUND_MS. While Postgres is away, nothing is ended.
 */
#pragma once

#include "common/base/list.h"
#include "common/io/socket.h"
#include "services/gateway/auth/caller.h"

#define REVOKER_ROUND_MS (2 * SECOND_MS)

typedef struct Revoker Revoker;
typedef struct Gateway Gateway;

Revoker *revoker_start(Gateway *gateway);
/* No revocable may be left. */
void revoker_stop(Revoker *revoker);
/* Says that somebody has just lost some access. */
void revoker_alert(Revoker *revoker);
/* How many revocables have that holder. */
size_t revoker_count(const Revoker *revoker, const char *holder);

typedef struct {
    const char *session;
    const char *credential; /* the id of the key, or of the share link */
    const char *holder;     /* that of the user, or again of the link */
    Permission needed;
} AccessClaim;

/* One thing under revoker. A zeroed one is not. It must not move. */
typedef struct {
    Revoker *revoker;
    ListNode node;
    AccessClaim claim;
    const char *label; /* the same for equal claims */
    void (*end)(void *arg);
    void *arg;
    Arena arena;
} Revocable;

/* `end` must not wait. It may release the revocable, and is called again each round until that is
 * done.
 */
void revocable_begin(Revocable *revocable, Revoker *revoker, AccessClaim claim,
                     void (*end)(void *arg), void *arg);
/* Ends it by shutting down `socket`, which must outlive the revocable. */
void revocable_socket(Revocable *revocable, Revoker *revoker, AccessClaim claim, Socket *socket);
void revocable_release(Revocable *revocable);
DEFINE_SCOPED(Revocable, revocable_release)
