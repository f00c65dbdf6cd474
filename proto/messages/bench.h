/* What `outboard bench steps` runs: a workflow of steps that do nothing, one after another. */
#pragma once

#include "common/queue/job.h"

#define WORKFLOW_BENCH "bench"
#define BENCH_STREAM "outboard:jobs:bench"
#define BENCH_STEPS 20

typedef struct {
    const char *worker; /* Each benchmark has its own, so that it sees all of its steps. */
} BenchInput;
extern const WireType WIRE_BENCH_INPUT;

extern const JobType JOB_NO_OP;
