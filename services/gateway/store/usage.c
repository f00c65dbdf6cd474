#include "services/gateway/store/usage.h"

#define PROMPT "input_tokens + cache_read_tokens + cache_write_tokens"
#define UNPRICED "coalesce(unpriced, cost_micros = 0 AND " PROMPT " + output_tokens > 0)"

/* The cost is that of the calls which have one, and null if some have none and the rest were free.
 */
#define SUMS(filter)                                                                              \
    "SELECT coalesce(json_agg(sums), '[]')::text FROM ("                                          \
    " SELECT CASE $1 WHEN 'session' THEN session_id WHEN 'user' THEN user_id"                     \
    "   WHEN 'model' THEN model ELSE to_char(at AT TIME ZONE 'UTC', 'YYYY-MM-DD') END AS key,"    \
    "  count(*) AS calls, count(error_code) AS failed_calls,"                                     \
    "  count(*) FILTER (WHERE purpose <> '') AS helper_calls, sum(input_tokens) AS input_tokens," \
    "  sum(output_tokens) AS output_tokens, sum(cache_read_tokens) AS cache_read_tokens,"         \
    "  sum(cache_write_tokens) AS cache_write_tokens,"                                            \
    "  round(sum(cache_read_tokens) / nullif(sum(" PROMPT "), 0), 4) AS cache_hit_rate,"          \
    "  count(*) FILTER (WHERE " UNPRICED ") AS unpriced_calls,"                                   \
    "  CASE WHEN sum(cost_micros) > 0 OR NOT bool_or(" UNPRICED ")"                               \
    "   THEN sum(cost_micros) / 1e6 END AS cost_usd, sum(elapsed_ms) / 1e3 AS seconds"            \
    " FROM model_calls WHERE " filter                                                             \
    "  AND at >= date_trunc('day', now(), 'UTC') - ($4 - 1) * interval '24 hours'"                \
    " GROUP BY 1 ORDER BY CASE $1 WHEN 'day' THEN max(at) END DESC, sum(cost_micros) DESC, key"   \
    " OFFSET $5 LIMIT $6) sums"

/* A statement for each index. */
static const char OF_SESSION[] = SUMS("session_id = $3 AND ($2 IS NULL OR user_id = $2)");
static const char OF_USER[] = SUMS("user_id = $2");
static const char OF_ALL[] = SUMS("true");

static const char SET_BUDGET[] =
    "INSERT INTO user_budgets"
    " SELECT id, $2, nullif($3, -1), nullif($4, -1), nullif($5, -1), nullif($6, -1)"
    " FROM users WHERE id = $1"
    " ON CONFLICT (user_id) DO UPDATE SET period = excluded.period, steps = excluded.steps,"
    "  tokens = excluded.tokens, cost_micros = excluded.cost_micros, seconds = excluded.seconds";

static const char BUDGET[] =
    "SELECT json_build_object('user_id', u.id, 'period', b.period, 'steps', b.steps,"
    "  'tokens', b.tokens, 'cost_usd', b.cost_micros / 1e6, 'seconds', b.seconds,"
    "  'reached', (SELECT reached FROM user_budgets_reached WHERE user_id = $1))::text"
    " FROM users u LEFT JOIN user_budgets b ON b.user_id = u.id WHERE u.id = $1";

json_t *usage_select(Db db, const UsageQuery *query) {
    const char *sql = query->session ? OF_SESSION : query->user ? OF_USER : OF_ALL;
    return row_json(db, sql,
                    PG_PARAMS(pg_text(query->by), pg_text(query->user), pg_text(query->session),
                              pg_int(query->days), pg_int(query->skip), pg_int(query->limit)),
                    ERR_SYSTEM, "no sums");
}

bool user_budget_set(Db db, const char *user, const UserBudget *budget) {
    return sql_run(db, SET_BUDGET,
                   PG_PARAMS(pg_text(user), pg_text(budget->period), pg_int(budget->steps),
                             pg_int(budget->tokens), pg_int(budget->cost_micros),
                             pg_int(budget->seconds)));
}

json_t *user_budget_select(Db db, const char *user) {
    return row_json(db, BUDGET, PG_PARAMS(pg_text(user)), ERR_NOT_FOUND, "there is no such user");
}
