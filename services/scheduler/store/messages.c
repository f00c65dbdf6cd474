#include "services/scheduler/store/messages.h"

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
