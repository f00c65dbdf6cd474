#include "services/gateway/store/threads.h"

#include "services/shared/index.h"

#define INQUIRY_SESSION_TITLE "Inquiries about webhooks"

#define THREAD_PARAMS(thread, arena) \
    pg_text(thread_index_key((thread), (arena))), pg_int((thread).number)

bool thread_select(Db db, ThreadRef thread, ThreadSession *out) {
    OWNED(PGresult) found = sql_query(db,
                                      "SELECT session_id, kind = '" THREAD_OURS "'"
                                      " FROM forge_threads t JOIN sessions s ON s.id = session_id"
                                      " WHERE repo = $1 AND t.number = $2 AND archived_at IS NULL"
                                      " ORDER BY 2 DESC, t.created_at DESC LIMIT 1",
                                      PG_PARAMS(THREAD_PARAMS(thread, db.arena)));
    *out = (ThreadSession){0};
    if (PQntuples(found)) {
        PgRow row = {found};
        out->session = row_text(&row, db.arena);
        out->ours = pg_next_bool(&row);
    }
    return found != NULL;
}

bool thread_insert(Db db, ThreadRef thread, const char *session, const char *kind) {
    return sql_run(db,
                   "INSERT INTO forge_threads (repo, number, session_id, kind)"
                   " VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
                   PG_PARAMS(THREAD_PARAMS(thread, db.arena), pg_text(session), pg_text(kind)));
}

bool threads_inherit(Db db, const char *successor, const char *session) {
    return sql_run(
        db,
        "INSERT INTO forge_threads (repo, number, session_id, kind, closed, fixed_commits)"
        " SELECT repo, number, $1, kind, closed, fixed_commits FROM forge_threads"
        " WHERE session_id = $2 AND kind <> '" THREAD_ISSUE "' ON CONFLICT DO NOTHING",
        PG_PARAMS(pg_text(successor), pg_text(session)));
}

/* It takes two statements, so that of two pull requests that close together, one sees the other. */
bool thread_set_closed(Db db, ThreadRef thread, bool closed, Strings *finished) {
    static const char SET[] =
        "UPDATE forge_threads SET closed = $3 WHERE repo = $1 AND number = $2";
    static const char FINISHED[] =
        "SELECT s.id FROM forge_threads t JOIN sessions s ON s.id = session_id"
        " WHERE repo = $1 AND t.number = $2 AND closed AND archived_at IS NULL"
        " AND NOT EXISTS (SELECT FROM forge_threads WHERE session_id = s.id"
        "   AND kind <> '" THREAD_ISSUE "' AND NOT closed)";
    return sql_run(db, SET, PG_PARAMS(THREAD_PARAMS(thread, db.arena), pg_bool(closed))) &&
           sql_texts(db, FINISHED, PG_PARAMS(THREAD_PARAMS(thread, db.arena)), finished);
}

bool thread_allow_fix(Db db, ThreadRef thread, const char *commit, int64_t most, bool *allowed) {
    return sql_any(db,
                   "UPDATE forge_threads SET fixed_commits = array_remove(fixed_commits, $3) || $3"
                   " WHERE repo = $1 AND number = $2 AND kind = '" THREAD_OURS "'"
                   " AND cardinality(array_remove(fixed_commits, $3)) < $4 RETURNING 1",
                   PG_PARAMS(THREAD_PARAMS(thread, db.arena), pg_text(commit), pg_int(most)),
                   allowed);
}

bool threads_any_ours(Db db, ThreadRef beside, bool *any) {
    return sql_any(db,
                   "SELECT 1 FROM forge_threads WHERE repo = $1"
                   " AND kind = '" THREAD_OURS "' AND NOT closed LIMIT 1",
                   PG_PARAMS(pg_text(thread_index_key(beside, db.arena))), any);
}

bool threads_rename(Db db, ThreadRef former, ThreadRef now) {
    return sql_run(
        db,
        "UPDATE forge_threads t SET repo = $2 WHERE repo = $1 AND NOT EXISTS (SELECT"
        " FROM forge_threads WHERE (repo, number, session_id) = ($2, t.number, t.session_id))",
        PG_PARAMS(pg_text(thread_index_key(former, db.arena)),
                  pg_text(thread_index_key(now, db.arena))));
}

bool sender_user_select(Db db, const char *source, const char *account, const char **user) {
    static const char MAKE[] =
        "INSERT INTO users (id, kind, name, role)"
        " VALUES ('" WEBHOOK_USER "', 'key', 'Webhooks', 'member') ON CONFLICT DO NOTHING";
    static const char FIND[] = "SELECT id FROM active_users WHERE role <> 'viewer'"
                               " AND id = coalesce((SELECT min(user_id) FROM identities"
                               "   WHERE provider = $1 AND subject = $2), '" WEBHOOK_USER "')";
    return sql_run(db, MAKE, PG_NO_PARAMS) &&
           sql_text(db, FIND, PG_PARAMS(pg_text(source), pg_text(account)), user);
}

/* There is a new one each week, so that the old ones can be deleted like any other session. */
static const char INQUIRY_SESSION[] =
    "WITH found AS ("
    "  SELECT id FROM sessions WHERE created_by COLLATE \"C\" = '" WEBHOOK_USER "'"
    "    AND fingerprint = '' AND created_at > now() - interval '7 days'"
    "    AND id NOT IN (SELECT session_id FROM deletions) ORDER BY number DESC LIMIT 1"
    "), made AS ("
    "  INSERT INTO sessions (id, created_by, fingerprint, title, state, archived_at)"
    "  SELECT $1, '" WEBHOOK_USER "', '', '" INQUIRY_SESSION_TITLE "', $2, now()"
    "  WHERE NOT EXISTS (SELECT FROM found) RETURNING id"
    "), told AS ("
    "  INSERT INTO inputs (session_id, kind, created_by)"
    "  SELECT id, '" INPUT_ROW_CREATED "', '" WEBHOOK_USER "' FROM made)"
    " SELECT id FROM found UNION ALL SELECT id FROM made";

bool inquiry_session_open(Db db, const char **session) {
    SessionState state = {.publish = PUBLISH_NONE, .archived = true};
    checkouts_add(&state.checkouts, "", "", db.arena);
    return sql_text(db, INQUIRY_SESSION,
                    PG_PARAMS(pg_text(id_make(db.arena, "ses", random_digest())),
                              pg_bytes(wire_encode_in(db.arena, &WIRE_SESSION_STATE, &state))),
                    session);
}
