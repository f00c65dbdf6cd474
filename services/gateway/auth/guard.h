/*
 * Ends what stays open (event streams, terminals, previews' connections) once the access that it
 * was opened with is lost. The gateway that made the change acts at once, and the others within
 * GUARD_ROUND_MS. While Postgres is away, nothing is ended.
 */
#pragma once

#include "common/base/list.h"
#include "common/io/socket.h"
#include "services/gateway/auth/caller.h"

#define GUARD_ROUND_MS (2 * SECOND_MS)

typedef struct Guard Guard;
typedef struct Gateway Gateway;

Guard *guard_start(Gateway *gateway);
/* No ward may be left. */
void guard_stop(Guard *guard);
/* Says that somebody has just lost some access. */
void guard_alert(Guard *guard);
/* How many wards have that holder. */
size_t guard_count(const Guard *guard, const char *holder);

typedef struct {
    const char *session;
    const char *ground; /* the id of the key, or of the share link */
    const char *holder; /* that of the user, or again of the link */
    Permission needed;
} Claim;

/* One thing under guard. A zeroed one is not. It must not move. */
typedef struct {
    Guard *guard;
    ListNode node;
    Claim claim;
    const char *label; /* the same for equal claims */
    void (*end)(void *arg);
    void *arg;
    Arena arena;
} Ward;

/* `end` must not wait. It may release the ward, and is called again each round until that is done.
 */
void ward_begin(Ward *ward, Guard *guard, Claim claim, void (*end)(void *arg), void *arg);
/* Ends it by shutting down `socket`, which must outlive the ward. */
void ward_socket(Ward *ward, Guard *guard, Claim claim, Socket *socket);
void ward_release(Ward *ward);
DEFINE_SCOPED(Ward, ward_release)
