/* Runs that Outboard starts for itself, on what it has seen of a session. */
#pragma once

#include "common/pg/pool.h"
#include "common/queue/queue.h"
#include "services/scheduler/engine/pure/workflow.h"

typedef struct {
    const char *session;
    const char *run;
    const char *workflow;
    Slice input;
} Nudge;
typedef ARRAY(Nudge) Nudges;

/* However often it is asked for, one workflow is started once for one `version` of a session. */
void nudge_add(Arena *arena, Nudges *nudges, const char *session, int64_t version,
               const Workflow *workflow, const void *input);
/* Leaves out a session that has such a run unfinished. */
bool nudges_send(PgPool *database, Queue *queue, Nudges nudges, Error *err);
