/*
 * The log of what admins and operators did. It is chained as a session's is, and its head is its
 * last row: of two writers that read the same head, the second finds its `seq` taken.
 */
#pragma once

#include "services/scheduler/engine/engine.h"

#include <jansson.h>

typedef struct {
    int64_t seq;
    Slice mac;
} AdminHead;

bool admin_head_read(PgPool *database, Arena *arena, AdminHead *out, Error *err);
/* Makes the next event, and returns its payload for the caller to store. Steals `data`. */
Slice admin_head_advance(AdminHead *head, const ChainKey *key, const char *type, int64_t at_ms,
                         json_t *data, Arena *arena);

/* Moves all that is in `admin_actions` to the log. */
bool admin_log_catch_up(const EngineSpec *spec, Error *err);
/* A fiber that keeps doing so. Its argument is the EngineSpec. */
void admin_log_keep(void *spec);
