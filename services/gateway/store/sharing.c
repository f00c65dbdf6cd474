#include "services/gateway/store/sharing.h"

#define MEMBERSHIP "jsonb_build_object('session', session_id, 'user', user_id, 'access', access)"
#define SHARE                                                                           \
    "json_build_object('id', id, 'by', created_by, 'created_at', api_time(created_at)," \
    " 'expires_at', api_time(expires_at))::text"

json_t *members_select(Db db, const char *session, ListPage *page) {
    static const char SQL[] =
        "SELECT json_build_object('user', id, 'name', name, 'access', access)::text, number"
        " FROM standings JOIN users ON id = user_id WHERE session_id = $1 AND number > $2"
        " ORDER BY number LIMIT $3 + 1";
    return rows_json(db, SQL,
                     PG_PARAMS(pg_text(session), pg_int(page->cursor), pg_int(page->limit)), page);
}

bool member_put(Db db, const char *session, const char *user, const char *access, const char *by) {
    static const char SQL[] = "INSERT INTO session_members (session_id, user_id, access)"
                              " SELECT id, $2, $3 FROM sessions WHERE id = $1"
                              " ON CONFLICT (session_id, user_id) DO UPDATE SET access = $3"
                              " RETURNING audit('member.added', $4, " MEMBERSHIP ")";
    return row_changed(db, SQL,
                       PG_PARAMS(pg_text(session), pg_text(user), pg_text(access), pg_text(by)),
                       ERR_NOT_FOUND, "there is no such session");
}

bool member_delete(Db db, const char *session, const char *user, const char *by) {
    return row_changed(db,
                       "DELETE FROM session_members WHERE session_id = $1 AND user_id = $2"
                       " RETURNING audit('member.removed', $3, " MEMBERSHIP ")",
                       PG_PARAMS(pg_text(session), pg_text(user), pg_text(by)), ERR_NOT_FOUND,
                       "the session is not shared with that user");
}

json_t *authors_select(Db db, const char *session) {
    static const char SQL[] =
        "SELECT coalesce(json_agg(json_build_object('id', id, 'name', name) ORDER BY number),"
        "  '[]')::text FROM users WHERE id IN (SELECT created_by FROM sessions WHERE id = $1"
        "    UNION SELECT created_by FROM runs WHERE session_id = $1)";
    return row_json(db, SQL, PG_PARAMS(pg_text(session)), ERR_SYSTEM, "no authors");
}

json_t *share_insert(Db db, const Creation *creation, const char *session, const char *token,
                     int64_t expires_ms) {
    static const char INSERT[] =
        "INSERT INTO shares (id, sha256, session_id, created_by, expires_at)"
        " SELECT $1, $2, $3, $4, $5"
        "   WHERE (SELECT count(*) FROM open_shares WHERE session_id = $3) < $6"
        " ON CONFLICT DO NOTHING RETURNING audit('share.created', $4, jsonb_build_object("
        "   'share', id, 'session', session_id, 'expires_at', api_time(expires_at)))";
    PgValue id = pg_text(creation->id);
    PgValue hash = pg_digest(sha256(slice_of(token)), db.arena);
    OWNED(PGresult) made = sql_query(db, INSERT,
                                     PG_PARAMS(id, hash, pg_text(session), pg_text(creation->user),
                                               pg_time(expires_ms), pg_int(SESSION_SHARES_MAX)));
    OWNED(PGresult) found =
        made ? sql_query(db, "SELECT sha256 = $2, " SHARE " FROM shares WHERE id = $1",
                         PG_PARAMS(id, hash))
             : NULL;
    if (!has_row(db, found, ERR_CONFLICT, "a session may have %d links; revoke some",
                 SESSION_SHARES_MAX)) {
        return NULL;
    }
    PgRow row = {found};
    if (!pg_next_bool(&row)) {
        return fail_null(db.err, ERR_KEY_REUSED, KEY_REUSED_WORDS);
    }
    return json_parse(pg_next_bytes(&row), db.err);
}

json_t *shares_select(Db db, const char *session, ListPage *page) {
    static const char SQL[] = "SELECT " SHARE ", number FROM shares"
                              " WHERE session_id = $1 AND number < $2 AND revoked_at IS NULL"
                              "   AND coalesce(expires_at > now(), true)"
                              " ORDER BY number DESC LIMIT $3 + 1";
    return rows_json(db, SQL,
                     PG_PARAMS(pg_text(session), pg_int(page->cursor), pg_int(page->limit)), page);
}

bool share_revoke(Db db, const char *session, const char *id, const char *by) {
    static const char SQL[] =
        "WITH revoked AS (UPDATE shares SET revoked_at = now()"
        "   WHERE session_id = $1 AND id = $2 AND revoked_at IS NULL"
        "   RETURNING audit('share.revoked', $3, jsonb_build_object('share', id, 'session', $1)))"
        " SELECT FROM shares WHERE session_id = $1 AND id = $2";
    return row_changed(db, SQL, PG_PARAMS(pg_text(session), pg_text(id), pg_text(by)),
                       ERR_NOT_FOUND, "the session has no such link");
}

bool share_open(Db db, const char *token, Share *out) {
    OWNED(PGresult) found =
        sql_query(db, "SELECT id, session_id, expires_at FROM open_shares WHERE sha256 = $1",
                  PG_PARAMS(pg_digest(sha256(slice_of(token)), db.arena)));
    if (!has_row(db, found, ERR_NOT_FOUND, "this link is unknown, expired or revoked")) {
        return false;
    }
    PgRow row = {found};
    out->id = row_text(&row, db.arena);
    out->session = row_text(&row, db.arena);
    out->expires_ms = pg_next_time(&row);
    return true;
}
