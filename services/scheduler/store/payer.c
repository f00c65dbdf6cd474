#include "services/scheduler/store/payer.h"

static const char ADMIT[] =
    "WITH RECURSIVE line AS ("
    "  SELECT parent_id, created_by FROM runs WHERE id = $2"
    "  UNION ALL SELECT above.parent_id, above.created_by"
    "  FROM line JOIN runs above ON above.id = line.parent_id WHERE line.created_by IS NULL"
    "), payer AS ("
    "  SELECT coalesce((SELECT id FROM users WHERE id = (SELECT max(created_by) FROM line)"
    "    COLLATE \"C\"), (SELECT created_by FROM sessions WHERE id = $1) COLLATE \"C\", '') AS id"
    ") SELECT id, period, reached,"
    "  EXISTS (SELECT FROM user_budgets WHERE user_id = payer.id AND cost_micros IS NOT NULL)"
    " FROM payer LEFT JOIN LATERAL ("
    "  SELECT * FROM user_budgets_reached WHERE user_id = payer.id OFFSET 0) budget ON true";

bool payer_admit(PgPool *database, const Envelope *job, Arena *arena, Payer *payer, Error *err) {
    OWNED(PGresult) found =
        pg_query(database, ADMIT, PG_PARAMS(pg_text(job->session), pg_text(job->run)), err);
    if (!found) {
        return false;
    }
    PgRow row = {found};
    const char *user = pg_next_text(&row);
    const char *period = pg_next_text(&row);
    const char *reached = pg_next_text(&row);
    if (*reached) {
        return fail(err, ERR_USER_BUDGET,
                    "the user %s has spent this %s's budget of `%s`; wait for the next %s (UTC), "
                    "or ask an admin to raise it",
                    user, period, reached, period);
    }
    *payer = (Payer){arena_text(arena, slice_of(user)), .limits_cost = pg_next_bool(&row)};
    return true;
}
