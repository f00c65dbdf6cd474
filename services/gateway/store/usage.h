/* Reports of what model calls used, and users' budgets. */
#pragma once

#include "services/gateway/store/rows.h"

typedef struct {
    const char *by;   /* session, user, model or day */
    const char *user; /* NULL for all, as are the next */
    const char *session;
    int64_t days; /* today, in UTC, and those before it */
    int64_t skip;
    int64_t limit;
} UsageQuery;

/* An array of sums: days from the latest, the rest from the dearest. */
json_t *usage_select(Db db, const UsageQuery *query);

#define NO_LIMIT (-1)

typedef struct {
    const char *period;
    int64_t steps;
    int64_t tokens;
    int64_t cost_micros;
    int64_t seconds;
} UserBudget;

/* Does nothing if there is no such user. */
bool user_budget_set(Db db, const char *user, const UserBudget *budget);
/* Fails as ERR_NOT_FOUND if there is no such user. */
json_t *user_budget_select(Db db, const char *user);
