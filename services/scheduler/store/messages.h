/* Reading conversations. */
#pragma once

#include "common/pg/pool.h"
#include "proto/messages/model_jobs.h"

typedef struct {
    Messages messages; /* The oldest comes first. */
    int64_t after; /* This is the parent of the first, or 0 if they are the whole conversation. */
} MessageRange;

/* The messages that lead to `head`, going back no further than the one after `known`. */
bool messages_load(PgPool *database, const char *session, int64_t head, int64_t known, Arena *arena,
                   MessageRange *out, Error *err);
