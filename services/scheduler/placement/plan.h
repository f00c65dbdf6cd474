/*
 * Who gets room, and who must give it up. This is pure: it is given every reservation and every
 * driver.
 *
 * Room goes first to the user who has the fewest sandboxes, and among one user's to the one that
 * has waited longest. As every run needs a sandbox, this shares out the other workers too.
 */
#pragma once

#include "common/base/clock.h"
#include "services/scheduler/transition/reservation.h"

/* How long a sandbox is idle before what commands changed in it is saved. */
#define CHECKPOINT_AFTER_MS (5 * SECOND_MS)
/* A sandbox that is wanted for its room is spared if a person has used it directly so lately. */
#define IN_USE_MS (30 * SECOND_MS)
/* How long before a provider's limit a sandbox is put to sleep, to wake as a new one. */
#define ROLLOVER_MARGIN_MS (2 * MINUTE_MS)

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
    ARRAY(Placement) placements;
    bool templates_exist; /* This is only passed on. */
} PlacementPlan;

/* Gives each placement its decision. */
void plan_make(PlacementPlan *plan);
/* Returns NULL if there is none. */
DriverInfo *plan_driver(const PlacementPlan *plan, const char *name);

#define REASON_IDLE "idle"
