/* What the placer needs to know of a session's sandbox. The engine keeps it in `berths`. */
#pragma once

#include "proto/session.h"

typedef struct {
    bool held; /* it takes up room on a driver, or waits for some; else there is no row */
    bool waiting;
    int64_t asked_ms;
    const char *home;     /* the driver that has its folder, if any */
    bool pinned;          /* its files are nowhere else */
    bool adrift;          /* but that driver has been waited for long enough */
    const char *shunned;  /* a driver to take only if no other has room */
    const char *provider; /* that it must have, if any */
    bool busy;            /* the session has a run under way that counts as use */
    int64_t used_ms;
    int64_t visited_ms;
    int64_t ends_ms;
    bool unsaved;
    bool leaving;
} Berth;
extern const WireType WIRE_BERTH;

/* Borrows from `session`. */
Berth berth_of(const SessionState *session, bool busy);
bool berth_equal(const Berth *a, const Berth *b);
