/* What a model call reads: its conversation, and who pays for it. */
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

#define ERR_USER_BUDGET "user_budget_exceeded"

typedef struct {
    const char *id;
    bool limits_cost; /* The user has a budget in dollars. */
} Payer;

/*
 * Finds who pays for a job: whoever started its run or one above it, or else the session's owner.
 * Fails as ERR_USER_BUDGET if their budget is spent.
 */
bool payer_admit(PgPool *database, const Envelope *job, Arena *arena, Payer *payer, Error *err);
