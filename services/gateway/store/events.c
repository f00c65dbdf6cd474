#include "services/gateway/store/store.h"

/* The log has no gaps, so a range of numbers is a limit that the index can use. */
static const char PAGE[] =
    "SELECT seq, type, payload FROM ("
    "  SELECT seq, type, payload,"
    "    sum(length(payload)) OVER (ORDER BY seq) - length(payload) AS bytes_before"
    "  FROM events WHERE session_id = $1 AND seq > $2 AND seq <= $2 + $3) page"
    " WHERE bytes_before < $4 ORDER BY seq";

bool events_select(PgPool *database, const char *session, int64_t seq, int64_t limit,
                   int64_t max_bytes, Arena *arena, LiveEvents *out, Error *err) {
    OWNED(PGresult) result =
        pg_query(database, PAGE,
                 PG_PARAMS(pg_text(session), pg_int(seq), pg_int(limit), pg_int(max_bytes)), err);
    for (int i = 0; i < PQntuples(result); i++) {
        PgRow row = {result, i};
        LiveEvent *event = ARRAY_PUSH(arena, out);
        event->seq = pg_next_int(&row);
        event->type = arena_text(arena, pg_next_bytes(&row));
        event->json = arena_copy(arena, pg_next_bytes(&row));
    }
    return result != NULL;
}

bool events_include(PgPool *database, const char *session, const char *type, bool *out,
                    Error *err) {
    OWNED(PGresult) found =
        pg_query(database, "SELECT FROM events WHERE session_id = $1 AND type = $2 LIMIT 1",
                 PG_PARAMS(pg_text(session), pg_text(type)), err);
    *out = PQntuples(found) > 0;
    return found != NULL;
}
