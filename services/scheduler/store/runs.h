/* What is done with single runs outside the engine: looking them up, and starting them. */
#pragma once

#include "common/pg/pool.h"
#include "common/queue/job.h"
#include "common/queue/queue.h"
#include "services/scheduler/flow/workflow.h"

typedef struct {
    const char *session; /* It is NULL if there is no such run. */
    const char *created_by;
    const char *workflow;
    const char *status;
    Slice result;
    Failure failure;
    int64_t finished_ms;
} RunRow;

bool run_load(PgPool *database, const char *id, Arena *arena, RunRow *out, Error *err);
/* Finds the dead letter of a run's family. Fails as ERR_NOT_FOUND if it has none. */
bool dead_letter_load(PgPool *database, const char *run, Arena *arena, const char **session,
                      Slice *letter, Error *err);

/* These set `*sent` if an earlier attempt at the step has claimed its call to an MCP server. */
bool mcp_call_look_up(PgPool *database, const Envelope *step, bool *sent, Error *err);
bool mcp_call_claim(PgPool *database, const Envelope *step, bool *sent, Error *err);

/* Runs that Outboard starts for itself, on what it has seen of a session. */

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
