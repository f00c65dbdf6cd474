/*
 * Carries out plan.h's decisions: every second, and more often while a sandbox waits for room. All
 * that it goes by is in Postgres or the roster, so any number may run.
 */
#pragma once

#include "common/base/map.h"
#include "common/queue/worker.h"
#include "services/scheduler/transition/reservation.h"
#include "services/shared/service.h"

typedef struct {
    const Settings *settings;
    PgPool *database;
    Queue *queue;
    /* The rest start as zero. */
    Map waiters; /* They are keyed by session. */
    bool asked;  /* A round has been asked for since the last one began. */
    Cond wanted;
    Shortlist shortlist; /* The last round wanted this. */
    Arena arena;         /* It holds the shortlist. */
} Placer;

/* A fiber's main, whose argument is the Placer. No job may be waiting when it is cancelled. */
void placer_run(void *arg);
/* The handler of JOB_SANDBOX_PLACE, whose `service` is the Placer. */
bool placer_await(Job *job, const void *request, void *result, Error *err);
