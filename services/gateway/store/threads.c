#include "services/gateway/store/threads.h"

#include "services/shared/index.h"

#define INQUIRY_SESSION_TITLE "Inquiries about webhooks"

#define THREAD_PARAMS(thread, arena) \
    pg_text(thread_index_key((thread), (arena))), pg_int((thread).number)

/* A review's summary and its line comments come as webhooks of their own, moments apart. */
#define BATCH_WAIT_MS (2 * SECOND_MS)
#define BATCH_PARTS_MAX 200

bool thread_select(Db db, ThreadRef thread, ThreadSession *out) {
    OWNED(PGresult) found =
        sql_query(db,
                  "SELECT session_id, kind = '" THREAD_OURS "', read_to"
                  " FROM forge_threads t JOIN sessions s ON s.id = session_id"
                  " WHERE repo = $1 AND t.number = $2 AND archived_at IS NULL"
                  " AND kind <> '" THREAD_REVIEW "' ORDER BY 2 DESC, t.created_at DESC LIMIT 1",
                  PG_PARAMS(THREAD_PARAMS(thread, db.arena)));
    *out = (ThreadSession){0};
    if (PQntuples(found)) {
        PgRow row = {found};
        out->session = row_text(&row, db.arena);
        out->ours = pg_next_bool(&row);
        out->read_to = row_text(&row, db.arena);
    }
    return found != NULL;
}

bool thread_insert(Db db, ThreadRef thread, const char *session, const char *kind) {
    return sql_run(db,
                   "INSERT INTO forge_threads (repo, number, session_id, kind)"
                   " VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
                   PG_PARAMS(THREAD_PARAMS(thread, db.arena), pg_text(session), pg_text(kind)));
}

bool thread_note_read(Db db, ThreadRef thread, const char *session, const char *message) {
    return sql_run(db,
                   "UPDATE forge_threads SET read_to = $4"
                   " WHERE repo = $1 AND number = $2 AND session_id = $3",
                   PG_PARAMS(THREAD_PARAMS(thread, db.arena), pg_text(session), pg_text(message)));
}

bool thread_is_active(Db db, ThreadRef thread, const char *account, bool *out) {
    static const char SQL[] =
        "SELECT FROM forge_threads t JOIN sessions s ON s.id = session_id"
        "  WHERE repo = $1 AND t.number = $2 AND archived_at IS NULL"
        " UNION ALL SELECT FROM forge_deliveries WHERE repo = $1 AND number = $2 AND outcome IS "
        "NULL"
        " UNION ALL SELECT FROM held_requests WHERE source = $3 AND account = $4 AND thread = $1"
        " LIMIT 1";
    return sql_any(
        db, SQL,
        PG_PARAMS(THREAD_PARAMS(thread, db.arena), pg_text(thread.source), pg_text(account)), out);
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

bool thread_allow_fix(Db db, ThreadRef thread, const char *kind, const char *commit, int64_t most,
                      bool *allowed) {
    static const char SQL[] =
        "UPDATE forge_threads SET fixed_commits = array_remove(fixed_commits, $3) || $3"
        " WHERE repo = $1 AND number = $2 AND kind = '" THREAD_OURS "'"
        " AND (SELECT count(*) FROM unnest(fixed_commits) fix"
        "   WHERE fix <> $3 AND substring(fix FROM '^.*:') IS NOT DISTINCT FROM nullif($5, '')) < "
        "$4 RETURNING 1";
    const char *fix = arena_printf(db.arena, "%s%s", kind, commit);
    return sql_any(
        db, SQL,
        PG_PARAMS(THREAD_PARAMS(thread, db.arena), pg_text(fix), pg_int(most), pg_text(kind)),
        allowed);
}

bool threads_list_ours(Db db, ThreadRef beside, Strings *numbers) {
    return sql_texts(
        db,
        "SELECT t.number::text FROM forge_threads t JOIN sessions s ON s.id = session_id"
        " WHERE repo = $1 AND kind = '" THREAD_OURS "' AND NOT closed"
        " AND archived_at IS NULL GROUP BY t.number ORDER BY t.number DESC LIMIT 100",
        PG_PARAMS(pg_text(thread_index_key(beside, db.arena))), numbers);
}

static bool rename_series(Db db, ThreadRef former, ThreadRef now) {
    return sql_run(
        db,
        "UPDATE forge_threads t SET repo = $2 WHERE repo = $1 AND NOT EXISTS (SELECT"
        " FROM forge_threads WHERE (repo, number, session_id) = ($2, t.number, t.session_id))",
        PG_PARAMS(pg_text(thread_index_key(former, db.arena)),
                  pg_text(thread_index_key(now, db.arena))));
}

bool threads_rename(Db db, ThreadRef former, ThreadRef now) {
    ThreadRef former_issues = {former.source, former.place, .is_issue = true};
    ThreadRef issues = {now.source, now.place, .is_issue = true};
    return rename_series(db, former, now) && rename_series(db, former_issues, issues);
}

bool forge_repo_select(Db db, const char *id, const char **repo) {
    return sql_text(db, "SELECT repo FROM forge_repos WHERE id = $1", PG_PARAMS(pg_text(id)), repo);
}

bool forge_repo_put(Db db, const char *id, const char *repo) {
    static const char SQL[] =
        "WITH replaced AS (DELETE FROM forge_repos WHERE lower(repo) = lower($2) AND id <> $1)"
        " INSERT INTO forge_repos VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET repo = $2";
    return sql_run(db, SQL, PG_PARAMS(pg_text(id), pg_text(repo)));
}

bool sender_user_select(Db db, const char *source, const char *server, const char *account,
                        const char **user) {
    static const char MAKE[] =
        "INSERT INTO users (id, kind, name, role)"
        " VALUES ('" WEBHOOK_USER "', 'key', 'Webhooks', 'member') ON CONFLICT DO NOTHING";
    static const char FIND[] = "SELECT id FROM active_users WHERE role <> 'viewer'"
                               " AND id = coalesce((SELECT min(user_id) FROM identities"
                               "   WHERE provider = $1 AND subject = $2 AND $3 IN ('', issuer)),"
                               "   '" WEBHOOK_USER "')";
    return sql_run(db, MAKE, PG_NO_PARAMS) &&
           sql_text(db, FIND, PG_PARAMS(pg_text(source), pg_text(account), pg_text(server)), user);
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
    SessionState state = {.publish = PUBLISH_MODE_NONE, .archived = true};
    checkouts_add(&state.checkouts, "", "", db.arena);
    return sql_text(db, INQUIRY_SESSION,
                    PG_PARAMS(pg_text(id_make(db.arena, "ses", random_digest())),
                              pg_bytes(wire_encode_in(db.arena, &WIRE_SESSION_STATE, &state))),
                    session);
}

bool delivery_insert(Db db, const NewDelivery *delivery, bool *fresh) {
    static const char SQL[] =
        "INSERT INTO forge_deliveries (id, delivery, repo, number, body, batch, due_at)"
        " VALUES ($1, nullif($2, ''), $3, $4, $5, $6, now() + $7 * interval '1 ms')"
        " ON CONFLICT DO NOTHING RETURNING 1";
    const char *id = id_make(db.arena, "dlv", sha256(delivery->occasion));
    return sql_any(db, SQL,
                   PG_PARAMS(pg_text(id), pg_text(delivery->given_id),
                             pg_text(thread_index_key(delivery->thread, db.arena)),
                             pg_int(delivery->thread.number), pg_bytes(delivery->body),
                             pg_text(delivery->batch), pg_int(delivery->batch ? BATCH_WAIT_MS : 0)),
                   fresh);
}

/* The first claim settles what is in the batch, so that every attempt has the same text. */
static const char CLAIM[] =
    "WITH first AS ("
    "  SELECT id, repo, number, batch, leader FROM forge_deliveries d"
    "  WHERE outcome IS NULL AND due_at <= now() AND NOT EXISTS ("
    "    SELECT FROM forge_deliveries WHERE outcome IS NULL AND repo = d.repo"
    "      AND number = d.number AND position < d.position)"
    "  ORDER BY position LIMIT 1 FOR UPDATE SKIP LOCKED"
    "), parts AS ("
    "  SELECT d.id FROM forge_deliveries d JOIN first f USING (repo, number)"
    "  WHERE d.outcome IS NULL"
    "    AND (d.id = f.id OR d.leader = f.id OR f.leader IS NULL AND d.batch = f.batch)"
    "  ORDER BY position LIMIT $2"
    "), claimed AS ("
    "  UPDATE forge_deliveries"
    "  SET leader = (SELECT id FROM first), due_at = now() + $1 * interval '1 ms'"
    "  WHERE id IN (SELECT id FROM parts) RETURNING id, failures, body, position)"
    " SELECT id, failures, body FROM claimed ORDER BY position";

bool delivery_claim(Db db, ClaimedDelivery *out) {
    OWNED(PGresult) parts =
        sql_query(db, CLAIM, PG_PARAMS(pg_int(DELIVERY_CLAIM_MS), pg_int(BATCH_PARTS_MAX)));
    *out = (ClaimedDelivery){0};
    for (int i = 0; i < PQntuples(parts); i++) {
        PgRow row = {parts, i};
        const char *id = row_text(&row, db.arena);
        int64_t failures = pg_next_int(&row);
        if (i == 0) {
            *out = (ClaimedDelivery){id, failures};
        }
        *ARRAY_PUSH(db.arena, &out->bodies) = row_bytes(&row, db.arena);
    }
    return parts != NULL;
}

bool delivery_extend_claim(Db db, const char *id, int64_t ms) {
    return sql_run(
        db, "UPDATE forge_deliveries SET due_at = now() + $2 * interval '1 ms' WHERE id = $1",
        PG_PARAMS(pg_text(id), pg_int(ms)));
}

bool delivery_finish(Db db, const char *id, const char *outcome, const char *run) {
    return sql_run(db,
                   "UPDATE forge_deliveries SET outcome = $2, run_id = $3, body = ''"
                   " WHERE outcome IS NULL AND leader = $1",
                   PG_PARAMS(pg_text(id), pg_text(outcome), pg_text(run)));
}

bool delivery_postpone(Db db, const ClaimedDelivery *delivery, int64_t wait_ms) {
    return sql_run(db,
                   "UPDATE forge_deliveries SET failures = $2 + 1,"
                   " due_at = now() + $3 * interval '1 ms' WHERE id = $1 AND failures = $2",
                   PG_PARAMS(pg_text(delivery->id), pg_int(delivery->failures), pg_int(wait_ms)));
}

bool deliveries_prune(Db db) {
    return sql_run(db,
                   "DELETE FROM forge_deliveries WHERE id IN (SELECT id FROM forge_deliveries"
                   " WHERE received_at < now() - interval '30 days' LIMIT 10000)",
                   PG_NO_PARAMS);
}
