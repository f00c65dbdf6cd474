#include "services/gateway/store/audit.h"

#include "proto/session/chain.h"

#define CHAINING_WAIT_MS (2 * SECOND_MS)
#define CHAINING_LOOK_MS 50

/* At most 256 rows, and fewer once they come to 4 MiB. */
#define PAGE_OF(source)                                                                      \
    "SELECT seq, type, key_id, encode(mac, 'hex'), payload FROM ("                           \
    "  SELECT *, sum(length(payload)) OVER (ORDER BY seq) - length(payload) AS bytes_before" \
    "  FROM (SELECT * FROM " source " AND seq > $2 AND seq <= $3 ORDER BY seq LIMIT 256) e"  \
    ") page WHERE bytes_before < 4194304 ORDER BY seq"

const char *audit_next_log(Db db, const char *after) {
    OWNED(PGresult) next = sql_query(db,
                                     "SELECT least((SELECT min(id) FROM sessions WHERE id > $1),"
                                     " (SELECT min(session_id) FROM events WHERE session_id > $1))",
                                     PG_PARAMS(pg_text(after)));
    return next ? row_text(&(PgRow){next}, db.arena) : NULL;
}

bool audit_head(Db db, const char *log, LogHead *out) {
    static const char OF_SESSION[] =
        "SELECT log_seq, encode(log_mac, 'hex'), last, id IS NOT NULL OR last IS NOT NULL"
        " FROM (SELECT max(seq) AS last FROM events WHERE session_id = $1) e"
        " LEFT JOIN sessions ON id = $1";
    static const char OF_ADMINS[] =
        "SELECT seq, encode(mac, 'hex'), seq, $1 IS NOT NULL FROM (SELECT) one"
        " LEFT JOIN (SELECT seq, mac FROM admin_events ORDER BY seq DESC LIMIT 1) last ON true";
    OWNED(PGresult) head =
        sql_query(db, text_equal(log, ADMIN_LOG) ? OF_ADMINS : OF_SESSION, PG_PARAMS(pg_text(log)));
    if (!head) {
        return false;
    }
    PgRow row = {head};
    out->seq = pg_next_int(&row);
    out->mac = row_text(&row, db.arena);
    out->last_seq = pg_next_int(&row);
    out->exists = pg_next_bool(&row);
    return true;
}

bool audit_rows(Db db, const char *log, int64_t after, int64_t last, LogRows *out) {
    static const char OF_SESSION[] = PAGE_OF("events WHERE session_id = $1");
    static const char OF_ADMINS[] = PAGE_OF("admin_events WHERE $1 IS NOT NULL");
    OWNED(PGresult) page = sql_query(db, text_equal(log, ADMIN_LOG) ? OF_ADMINS : OF_SESSION,
                                     PG_PARAMS(pg_text(log), pg_int(after), pg_int(last)));
    for (int i = 0; i < PQntuples(page); i++) {
        PgRow row = {page, i};
        LogRow *event = ARRAY_PUSH(db.arena, out);
        event->seq = pg_next_int(&row);
        event->type = row_text(&row, db.arena);
        event->key_id = row_text(&row, db.arena);
        event->mac = row_text(&row, db.arena);
        event->payload = row_bytes(&row, db.arena);
    }
    return page != NULL;
}

json_t *audit_deleted_heads(Db db, Strings sessions) {
    static const char SQL[] =
        "SELECT seq, payload FROM admin_events"
        " WHERE type = 'session.deleted' AND seq > $1 ORDER BY seq LIMIT 1000";
    OWNED(json_t) heads = json_object();
    EACH (id, sessions) {
        json_object_set_new(heads, *id, json_null());
    }
    for (int64_t after = INT64_MIN;;) {
        OWNED(PGresult) rows = sql_query(db, SQL, PG_PARAMS(pg_int(after)));
        if (PQntuples(rows) == 0) {
            return rows ? STEAL(heads) : NULL;
        }
        for (int i = 0; i < PQntuples(rows); i++) {
            PgRow row = {rows, i};
            after = pg_next_int(&row);
            OWNED(json_t) event = json_parse(pg_next_bytes(&row), IGNORE_ERROR);
            const char *session = json_text_at(event, "data.session_id");
            if (json_object_get(heads, session)) {
                json_object_set(heads, session, json_at(event, "data.head"));
            }
        }
    }
}

bool audit_note(Db db, const char *type, const char *user, json_t *data) {
    OWNED(json_t) details = data;
    return sql_run(
        db, "SELECT audit($1, $2, $3::jsonb)",
        PG_PARAMS(pg_text(type), pg_text(user), pg_text(json_dump_in(db.arena, details).data)));
}

bool audit_await_chained(Db db) {
    Deadline deadline = deadline_in(CHAINING_WAIT_MS);
    do {
        OWNED(PGresult) pending = sql_query(db, "SELECT FROM admin_actions LIMIT 1", PG_NO_PARAMS);
        if (PQntuples(pending) == 0 || deadline_left_ms(deadline) == 0) {
            return pending != NULL;
        }
    } while (fiber_sleep(CHAINING_LOOK_MS, db.err));
    return false;
}
