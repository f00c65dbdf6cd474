/* What each request to a model's provider used, and whether its user may make another. */
#pragma once

#include "common/io/fiber.h"
#include "common/pg/pool.h"
#include "proto/model_jobs.h"

#define ERR_USER_BUDGET "user_budget_exceeded"

typedef struct {
    const char *id;
    bool has_budget;
} Payer;

/*
 * Finds who pays for a job: whoever started its run or one above it, or else the session's owner.
 * Fails as ERR_USER_BUDGET if their budget is spent.
 */
bool usage_admit(PgPool *database, const Envelope *job, Arena *arena, Payer *payer, Error *err);

typedef struct {
    const char *session;
    const char *payer;
    const char *model;
    const char *purpose;
    Usage usage;
    int64_t elapsed_ms;
    const char *error_code; /* NULL if it was answered */
} Spending;

/* Works after cancellation. A failure is only logged: asking again would cost as much again. */
void usage_record(PgPool *database, const Spending *spending);
/* The same on a fiber of `writers`, without waiting, unless too many of those are at work. */
void usage_record_meanwhile(FiberGroup *writers, PgPool *database, const Spending *spending);
