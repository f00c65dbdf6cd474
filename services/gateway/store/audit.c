#include "services/gateway/store/audit.h"

#include "common/io/fiber.h"
#include "services/shared/audit/format.h"

#define CHAINING_WAIT_MS (2 * SECOND_MS)
#define CHAINING_LOOK_MS 50

/* At most 256 rows, and fewer once they come to 4 MiB. */
#define PAGE_OF(source)                                                                      \
    "SELECT seq, type, key_id, encode(mac, 'hex'), payload FROM ("                           \
    "  SELECT *, sum(length(payload)) OVER (ORDER BY seq) - length(payload) AS bytes_before" \
    "  FROM (SELECT * FROM " source " AND seq > $2 AND seq <= $3 ORDER BY seq LIMIT 256) e"  \
    ") page WHERE bytes_before < 4194304 ORDER BY seq"

const char *audit_next_log(PgPool *database, const char *after, Arena *arena, Error *err) {
    OWNED(PGresult) next = pg_query(database,
                                    "SELECT least((SELECT min(id) FROM sessions WHERE id > $1),"
                                    " (SELECT min(session_id) FROM events WHERE session_id > $1))",
                                    PG_PARAMS(pg_text(after)), err);
    return next ? arena_text(arena, pg_next_bytes(&(PgRow){next})) : NULL;
}

bool audit_head(PgPool *database, const char *log, Arena *arena, LogHead *out, Error *err) {
    static const char OF_SESSION[] =
        "SELECT log_seq, encode(log_mac, 'hex'), last, id IS NOT NULL OR last IS NOT NULL"
        " FROM (SELECT max(seq) AS last FROM events WHERE session_id = $1) e"
        " LEFT JOIN sessions ON id = $1";
    static const char OF_ADMINS[] =
        "SELECT seq, encode(mac, 'hex'), seq, $1 IS NOT NULL FROM (SELECT) one"
        " LEFT JOIN (SELECT seq, mac FROM admin_events ORDER BY seq DESC LIMIT 1) last ON true";
    OWNED(PGresult) head = pg_query(database, text_equal(log, ADMIN_LOG) ? OF_ADMINS : OF_SESSION,
                                    PG_PARAMS(pg_text(log)), err);
    if (!head) {
        return false;
    }
    PgRow row = {head};
    out->seq = pg_next_int(&row);
    out->mac = arena_text(arena, pg_next_bytes(&row));
    out->last_seq = pg_next_int(&row);
    out->exists = pg_next_bool(&row);
    return true;
}

bool audit_rows(PgPool *database, const char *log, int64_t after, int64_t last, Arena *arena,
                LogRows *out, Error *err) {
    static const char OF_SESSION[] = PAGE_OF("events WHERE session_id = $1");
    static const char OF_ADMINS[] = PAGE_OF("admin_events WHERE $1 IS NOT NULL");
    OWNED(PGresult) page = pg_query(database, text_equal(log, ADMIN_LOG) ? OF_ADMINS : OF_SESSION,
                                    PG_PARAMS(pg_text(log), pg_int(after), pg_int(last)), err);
    for (int i = 0; i < PQntuples(page); i++) {
        PgRow row = {page, i};
        LogRow *event = ARRAY_PUSH(arena, out);
        event->seq = pg_next_int(&row);
        event->type = arena_text(arena, pg_next_bytes(&row));
        event->key_id = arena_text(arena, pg_next_bytes(&row));
        event->mac = arena_text(arena, pg_next_bytes(&row));
        event->payload = arena_copy(arena, pg_next_bytes(&row));
    }
    return page != NULL;
}

json_t *audit_deleted_heads(PgPool *database, Strings sessions, Error *err) {
    static const char SQL[] =
        "SELECT payload FROM admin_events WHERE type = 'session.deleted' AND"
        " substring(encode(payload, 'escape') FROM '\"session_id\":\"([^\"]*)')"
        " IN (SELECT unnest($1))";
    SCOPED(PgArray) ids = {PG_TEXT};
    EACH (id, sessions) {
        pg_array_add(&ids, pg_text(*id));
    }
    OWNED(PGresult) rows = pg_query(database, SQL, PG_PARAMS(pg_array(&ids)), err);
    json_t *heads = rows ? json_object() : NULL;
    for (int i = 0; i < PQntuples(rows); i++) {
        OWNED(json_t) event = json_parse(pg_next_bytes(&(PgRow){rows, i}), IGNORE_ERROR);
        json_object_set(heads, json_text_at(event, "data.session_id"), json_at(event, "data.head"));
    }
    return heads;
}

/* The model's own words are in those events too, so finding the id in one is not enough. */
bool audit_find_patch(PgPool *database, const char *session, const char *patch, Error *err) {
    static const char SQL[] =
        "SELECT type, payload FROM events WHERE session_id = $1 AND " NAMES_A_PATCH
        " AND position(convert_to('\"patch\":\"' || $2 || '\"', 'UTF8') IN payload) > 0"
        " ORDER BY seq LIMIT 16";
    OWNED(PGresult) rows =
        pg_query(database, SQL, PG_PARAMS(pg_text(session), pg_text(patch)), err);
    for (int i = 0; i < PQntuples(rows); i++) {
        SCOPED(Arena) arena = {0};
        PgRow row = {rows, i};
        const char *type = pg_next_text(&row);
        if (text_equal(audit_patch_of(type, pg_next_bytes(&row), &arena), patch)) {
            return true;
        }
    }
    return rows && fail(err, ERR_NOT_FOUND, "no event of the session names that patch");
}

bool audit_note(PgPool *database, const char *type, const char *user, json_t *data, Error *err) {
    SCOPED(Arena) arena = {0};
    OWNED(json_t) details = data;
    OWNED(PGresult) noted = pg_query(
        database, "SELECT audit($1, $2, $3::jsonb)",
        PG_PARAMS(pg_text(type), pg_text(user), pg_text(json_dump_in(&arena, details).data)), err);
    return noted != NULL;
}

bool audit_await_chained(PgPool *database, Error *err) {
    Deadline deadline = deadline_in(CHAINING_WAIT_MS);
    do {
        OWNED(PGresult) pending =
            pg_query(database, "SELECT FROM admin_actions LIMIT 1", PG_NO_PARAMS, err);
        if (PQntuples(pending) == 0 || deadline_left_ms(deadline) == 0) {
            return pending != NULL;
        }
    } while (fiber_sleep(CHAINING_LOOK_MS, err));
    return false;
}

bool session_request_deletion(PgPool *database, const char *id, const char *user, Error *err) {
    static const char SQL[] =
        "WITH found AS ("
        "  SELECT id, EXISTS (SELECT FROM snapshots WHERE session_id = $1 AND name IS NOT NULL"
        "                       AND expires_at > now()) AS kept"
        "  FROM sessions WHERE id = $1"
        "), closed AS ("
        "  UPDATE sessions s SET archived_at = coalesce(archived_at, now()) FROM found"
        "  WHERE s.id = found.id AND NOT kept RETURNING s.id"
        "), doomed AS ("
        "  INSERT INTO deletions (session_id, done_by, reason)"
        "  SELECT id, $2, 'request' FROM closed ON CONFLICT DO NOTHING"
        ") SELECT kept FROM found";
    OWNED(PGresult) found = pg_query(database, SQL, PG_PARAMS(pg_text(id), pg_text(user)), err);
    if (PQntuples(found) == 0) {
        return found && fail(err, ERR_NOT_FOUND, "there is no session %s", id);
    }
    return !pg_next_bool(&(PgRow){found}) ||
           fail(err, ERR_HOLDS_TEMPLATE, "it built an image or a prebuild that is still kept");
}
