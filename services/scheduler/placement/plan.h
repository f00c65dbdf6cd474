/*
 * Who gets room, and who must give it up. This is pure. It is given every driver, but only the
 * reservations that may need a decision, and counts of the others.
 *
 * Room goes first to the user who has the fewest sandboxes, and among one user's to the one that
 * has waited longest. As every run needs a sandbox, this shares out the other workers too.
 */
#pragma once

#include "services/scheduler/transition/reservation.h"

/* A sandbox that is wanted for its room is spared if a person has used it directly so lately. */
#define IN_USE_MS (30 * SECOND_MS)

/* A driver whose lease is running. */
typedef struct {
    const char *name;
    const char *provider;
    int64_t capacity;
    bool draining;
    const char *fault; /* If its circuit breaker is open, this says why. */
    bool outage;       /* That fault is one that passes. */
    /* The plan's own. */
    int64_t used;
} DriverInfo;

typedef enum {
    DECISION_NONE,
    DECISION_GRANT,  /* `driver` has just been set. */
    DECISION_REFUSE, /* `why` says why waiting is of no use. */
    DECISION_SLEEP,  /* `why` is the reason. It yields to a run, unless it is `urgent`. */
    DECISION_SAVE,
    DECISION_DEFER, /* `why` names the outage that must pass first. */
} PlacementDecision;

typedef struct {
    const char *session;
    const char *owner;
    int64_t version;
    const char *driver; /* It is empty while the sandbox waits. */
    Reservation reservation;
    /* The answer. */
    PlacementDecision decision;
    const char *why;
    bool urgent;
    /* The plan's own. */
    int64_t rank;
    bool promised; /* The room that it is leaving is spoken for. */
} Placement;

typedef struct {
    Arena *arena;
    int64_t now_ms;
    int64_t idle_ms;
    /* If this is 0, a user may have all but a tenth of the room, and at least 16. */
    int64_t user_max;
    ARRAY(DriverInfo) drivers;
    /* All that are due, idle for `idle_ms` or idle on a draining driver, and the shortlist's. */
    ARRAY(Placement) placements;
    Shortlist shortlist;
    Holdings holdings;    /* These are everybody's, and those of each owner who waits. */
    bool templates_exist; /* This is only passed on. */
    /* The answer. */
    Shortlist wanted; /* The next round should have this. It borrows from the plan. */
    bool unfinished;  /* Some who wait have no decision, because the shortlist lacked that. */
} PlacementPlan;

/* Gives each placement its decision. */
void plan_make(PlacementPlan *plan);
/* For so long after a person has used a sandbox directly, it counts as in use. */
int64_t plan_in_use_ms(const PlacementPlan *plan);
/* Returns NULL if there is none. */
DriverInfo *plan_driver(const PlacementPlan *plan, const char *name);

#define REASON_IDLE "idle"
