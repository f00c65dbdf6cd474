#include "services/gateway/store/events.h"

#include "services/shared/index.h"

/* The log has no gaps, so a range of numbers is a limit that the index can use. */
static const char PAGE[] =
    "SELECT seq, type, payload FROM ("
    "  SELECT seq, type, payload,"
    "    sum(length(payload)) OVER (ORDER BY seq) - length(payload) AS bytes_before"
    "  FROM events WHERE session_id = $1 AND seq > $2 AND seq <= $2 + $3) page"
    " WHERE bytes_before < $4 ORDER BY seq";

bool events_select(Db db, const char *session, int64_t seq, int64_t limit, int64_t max_bytes,
                   LiveEvents *out) {
    OWNED(PGresult) result = sql_query(
        db, PAGE, PG_PARAMS(pg_text(session), pg_int(seq), pg_int(limit), pg_int(max_bytes)));
    for (int i = 0; i < PQntuples(result); i++) {
        PgRow row = {result, i};
        LiveEvent *event = ARRAY_PUSH(db.arena, out);
        event->seq = pg_next_int(&row);
        event->type = row_text(&row, db.arena);
        event->json = row_bytes(&row, db.arena);
    }
    return result != NULL;
}

bool event_select_last(Db db, const char *session, const char *type, const char **json) {
    *json = "";
    return sql_text(db,
                    "SELECT payload FROM events WHERE session_id = $1 AND type = $2"
                    " ORDER BY seq DESC LIMIT 1",
                    PG_PARAMS(pg_text(session), pg_text(type)), json);
}

static const char START_OF_RUN[] =
    "SELECT coalesce((SELECT max(seq) - 1 FROM event_references"
    "    WHERE session_id = $1 AND kind = '" REFERENCE_QUEUED_RUN "' AND target = $2), log_seq)"
    " FROM sessions WHERE id = $1";
static const char IS_NAMED[] =
    "SELECT FROM event_references WHERE session_id = $1 AND kind = $2 AND target = $3 LIMIT 1";

bool events_before_run(Db db, const char *session, const char *run, int64_t *seq) {
    OWNED(PGresult) start = sql_query(db, START_OF_RUN, PG_PARAMS(pg_text(session), pg_text(run)));
    if (!has_row(db, start, ERR_NOT_FOUND, "there is no session %s", session)) {
        return false;
    }
    *seq = pg_next_int(&(PgRow){start});
    return true;
}

bool events_name_picture(Db db, const char *session, const char *blob) {
    return row_changed(db, IS_NAMED,
                       PG_PARAMS(pg_text(session), pg_text(REFERENCE_PICTURE), pg_text(blob)),
                       ERR_NOT_FOUND, "no event of the session names that image");
}

bool events_name_patch(Db db, const char *session, const char *blob) {
    return row_changed(db, IS_NAMED,
                       PG_PARAMS(pg_text(session), pg_text(REFERENCE_PATCH), pg_text(blob)),
                       ERR_NOT_FOUND, "no event of the session names that patch");
}
