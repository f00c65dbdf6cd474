/* Look-ups of single runs and their steps, outside the engine. */
#pragma once

#include "common/pg/pool.h"
#include "common/queue/job.h"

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
