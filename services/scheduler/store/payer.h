/* Who pays for a request to a model's provider, and whether they may make another. */
#pragma once

#include "common/pg/pool.h"
#include "proto/messages/model_jobs.h"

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
