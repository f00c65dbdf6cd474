/* What the placer needs to know of a session's sandbox. The engine keeps it in `berths`. */
#pragma once

#include "proto/session/state.h"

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
