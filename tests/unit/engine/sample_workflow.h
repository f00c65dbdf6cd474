/*
 * A workflow that does what its input says, logs each input that it gets as a "heard.*" event,
 * and succeeds when it has heard back from everything. It fails when a step or child does.
 */
#pragma once

#include "tests/unit/engine/world.h"

#define SAMPLE_MAX_STARTS 8

typedef struct {
    int64_t reads;  /* steps for any worker, all at once */
    int64_t writes; /* steps for the worker "owner", which need the lease */
    int64_t more;   /* reads that follow, one for each result */
    int64_t timer_ms;
    int64_t children; /* quiet sample runs of one read each */
    bool waits_for_ever;
} SampleInput;

typedef struct {
    int64_t answer;
} SampleResult;

extern const Workflow SAMPLE;
extern const Workflow LANE_SAMPLE;
/* It sets a timer that is due at once, for ever. */
extern const Workflow ENDLESS;
extern const Catalog SAMPLE_CATALOG;

#define DONE (&(SampleResult){42})
#define FLAKY ((Failure){"flaky", "try again", .transient = true, .counted = true})
#define OUTAGE ((Failure){"down", "it is down", .transient = true})
#define STOPPED ((Failure){ERR_CANCELLED, "cancelled"})
