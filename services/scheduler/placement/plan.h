/*
 * Who gets room, and who must give it up. This is pure: it is given every reservation and every
 * driver.
 *
 * Room goes first to the user who has the fewest sandboxes, and among one user's to the one that
 * has waited longest. As every run needs a sandbox, this shares out the other workers too.
 */
#pragma once

#include "common/base/clock.h"
#include "services/scheduler/engine/reservation.h"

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
} Host;

typedef enum {
    VERDICT_NONE,
    VERDICT_GRANT,  /* `driver` has just been set */
    VERDICT_REFUSE, /* `why` says why waiting is of no use */
    VERDICT_SLEEP,  /* `why` is the reason; it yields to a run, unless it is `urgent` */
    VERDICT_SAVE,
    VERDICT_DEFER, /* `why` names the outage that must pass first */
} Verdict;

typedef struct {
    const char *session;
    const char *owner;
    int64_t version;
    const char *driver; /* empty while it waits */
    Reservation reservation;
    /* The answer. */
    Verdict verdict;
    const char *why;
    bool urgent;
    /* The plan's own. */
    int64_t rank;
    bool promised; /* the room that it is leaving is spoken for */
} Tenant;

typedef struct {
    Arena *arena;
    int64_t now_ms;
    int64_t idle_ms;
    int64_t user_max; /* 0 for all but a tenth of the room, and at least 16 */
    ARRAY(Host) hosts;
    ARRAY(Tenant) tenants;
    bool templates_exist; /* only to pass on */
} Plan;

/* Gives each tenant its verdict. */
void plan_make(Plan *plan);
/* NULL if absent. */
Host *plan_host(const Plan *plan, const char *name);

#define REASON_IDLE "idle"
