/* What the placer needs to know of a session's sandbox. The engine keeps it in `berths`. */
#pragma once

#include "common/base/clock.h"
#include "proto/session/state.h"

/* How long a sandbox is idle before what commands changed in it is saved. */
#define CHECKPOINT_AFTER_MS (5 * SECOND_MS)
/* How long before a provider's limit a sandbox is put to sleep, to wake as a new one. */
#define ROLLOVER_MARGIN_MS (2 * MINUTE_MS)

typedef struct {
    bool held; /* It takes up room on a driver, or waits for some. Otherwise there is no row. */
    bool waiting;
    int64_t asked_ms;
    const char *home;           /* This driver, if any, has its folder. */
    bool pinned;                /* Its files are nowhere else. */
    bool driver_lost;           /* That driver has been waited for long enough. */
    const char *avoided_driver; /* This driver is taken only if no other has room. */
    const char *provider;       /* It must have this provider, unless this is empty. */
    bool restorable;            /* It has a checkpoint, which that provider made. */
    bool busy;                  /* The session has a run under way that counts as use. */
    int64_t used_ms;
    int64_t direct_use_ms;
    int64_t ends_ms;
    bool unsaved;
    bool leaving;
} Reservation;
extern const WireType WIRE_RESERVATION;

/* Borrows from `session`. */
Reservation reservation_of(const SessionState *session, bool busy);
bool reservation_equal(const Reservation *a, const Reservation *b);
/*
 * Until this time, which may be INT64_MAX, a placer need look at it only if it has long been idle,
 * or if its driver drains or its room is wanted.
 */
int64_t reservation_due_ms(const Reservation *reservation);

/* How many reservations an owner has on a driver. The owner "" stands for everybody. */
typedef struct {
    const char *owner;
    const char *driver;
    int64_t count;
} Holding;
typedef ARRAY(Holding) Holdings;

/* Which of the sandboxes that could give up their room a round of placement looks at. */
typedef struct {
    int64_t depth;   /* It takes this many, the longest idle first, */
    Strings drivers; /* from each of these, */
    Strings owners;  /* and from each of these, */
    Strings among;   /* whose sandboxes count only on these drivers. */
} Shortlist;
