/* Runs that Outboard starts for itself, on what it has seen of a session. */
#pragma once

#include "common/pg/pool.h"
#include "common/queue/queue.h"
#include "services/scheduler/flow/workflow.h"

typedef struct {
    const char *session;
    const char *run;
    const char *workflow;
    Slice input;
} SystemRun;
typedef ARRAY(SystemRun) SystemRuns;

/* However often it is asked for, one workflow is started once for one `version` of a session. */
void system_run_add(Arena *arena, SystemRuns *system_runs, const char *session, int64_t version,
                    const Workflow *workflow, const void *input);
/* Leaves out a session that has such a run unfinished. */
bool system_runs_queue(PgPool *database, Queue *queue, SystemRuns system_runs, Error *err);
