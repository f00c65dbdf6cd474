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
    const char *fault; /* why its circuit breaker is open; else empty */
    bool outage;       /* That fault is one that passes. */
    /* The plan's own. */
    int64_t used;
} DriverInfo;

typedef enum {
    DECISION_NONE,
    DECISION_GRANT,  /* `driver` has just been set */
    DECISION_REFUSE, /* `why` says why waiting is of no use */
    DECISION_SLEEP,  /* `why` is the reason; it yields to a run, unless it is `urgent` */
    DECISION_SAVE,
    DECISION_DEFER, /* `why` names the outage that must pass first */
} Decision;

typedef struct {
    const char *session;
    const char *owner;
    int64_t version;
    const char *driver; /* empty while it waits */
    Reservation reservation;
    /* The answer. */
    Decision decision;
    const char *why;
    bool urgent;
    /* The plan's own. */
    int64_t rank;
    bool promised; /* the room that it is leaving is spoken for */
} Placement;

typedef struct {
    Arena *arena;
    int64_t now_ms;
    int64_t idle_ms;
    int64_t user_max; /* 0 for all but a tenth of the room, and at least 16 */
    ARRAY(DriverInfo) drivers;
    ARRAY(Placement) placements;
    bool templates_exist; /* only to pass on */
} PlacementPlan;

/* Gives each placement its decision. */
void plan_make(PlacementPlan *plan);
/* NULL if absent. */
DriverInfo *plan_driver(const PlacementPlan *plan, const char *name);

#define REASON_IDLE "idle"
