#include "services/scheduler/store/model_calls.h"

static const char PATH_TO_HEAD[] =
    "WITH RECURSIVE path AS ("
    "  SELECT number, parent, body FROM messages WHERE session_id = $1 AND number = $2"
    "  UNION ALL SELECT m.number, m.parent, m.body FROM path, LATERAL ("
    "    SELECT * FROM messages WHERE session_id = $1 AND number = path.parent LIMIT 1) m"
    "  WHERE path.parent <> $3)"
    " SELECT parent, body FROM path ORDER BY number";

bool messages_load(PgPool *database, const char *session, int64_t head, int64_t known, Arena *arena,
                   MessageRange *out, Error *err) {
    MessageRange range = {.after = known};
    if (head == known) {
        *out = range;
        return true;
    }
    OWNED(PGresult) result = pg_query(
        database, PATH_TO_HEAD, PG_PARAMS(pg_text(session), pg_int(head), pg_int(known)), err);
    if (!result) {
        return false;
    }
    for (int i = 0; i < PQntuples(result); i++) {
        PgRow row = {result, i};
        int64_t parent = pg_next_int(&row);
        const Message *message = wire_decode(arena, &WIRE_MESSAGE, pg_next_bytes(&row), err);
        if (!message) {
            return false;
        }
        range.after = i == 0 ? parent : range.after;
        *ARRAY_PUSH(arena, &range.messages) = *message;
    }
    if (range.messages.count == 0) {
        return fail(err, ERR_NOT_FOUND, "the conversation is not in the database");
    }
    *out = range;
    return true;
}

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
