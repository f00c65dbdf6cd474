#include "services/gateway/store/threads.h"

#include "proto/session/inputs.h"
#include "services/shared/repo.h"

#include <ctype.h>

#define INQUIRY_SESSION_TITLE "Inquiries about webhooks"

const char *thread_key(const char *repo, Arena *arena) {
    char *key = (char *)arena_printf(arena, "%s%s", repo_is_url(repo) ? "gitea:" : "",
                                     repo_short_name(repo));
    for (char *at = key; *at; at++) {
        *at = (char)tolower((unsigned char)*at);
    }
    return key;
}

#define NAMED(name, arena) pg_text(thread_key((name).repo, (arena))), pg_int((name).number)

bool thread_select(PgPool *database, ThreadName name, Arena *arena, ForgeThread *out, Error *err) {
    OWNED(PGresult) found = pg_query(database,
                                     "SELECT session_id, kind = '" THREAD_OURS "'"
                                     " FROM forge_threads t JOIN sessions s ON s.id = session_id"
                                     " WHERE repo = $1 AND t.number = $2 AND archived_at IS NULL"
                                     " ORDER BY 2 DESC, t.created_at DESC LIMIT 1",
                                     PG_PARAMS(NAMED(name, arena)), err);
    *out = (ForgeThread){0};
    if (PQntuples(found)) {
        PgRow row = {found};
        out->session = arena_text(arena, pg_next_bytes(&row));
        out->ours = pg_next_bool(&row);
    }
    return found != NULL;
}

bool thread_insert(PgPool *database, ThreadName name, const char *session, const char *kind,
                   Error *err) {
    SCOPED(Arena) arena = {0};
    OWNED(PGresult) made =
        pg_query(database,
                 "INSERT INTO forge_threads (repo, number, session_id, kind)"
                 " VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
                 PG_PARAMS(NAMED(name, &arena), pg_text(session), pg_text(kind)), err);
    return made != NULL;
}

bool threads_inherit(PgPool *database, const char *successor, const char *session, Error *err) {
    OWNED(PGresult) made =
        pg_query(database,
                 "INSERT INTO forge_threads (repo, number, session_id, kind, closed, fixed_commits)"
                 " SELECT repo, number, $1, kind, closed, fixed_commits FROM forge_threads"
                 " WHERE session_id = $2 AND kind <> '" THREAD_ISSUE "' ON CONFLICT DO NOTHING",
                 PG_PARAMS(pg_text(successor), pg_text(session)), err);
    return made != NULL;
}

/* Two statements, so that of two pull requests that close together, one sees the other closed. */
bool thread_set_closed(PgPool *database, ThreadName name, bool closed, Arena *arena,
                       Strings *finished, Error *err) {
    OWNED(PGresult) set =
        pg_query(database, "UPDATE forge_threads SET closed = $3 WHERE repo = $1 AND number = $2",
                 PG_PARAMS(NAMED(name, arena), pg_bool(closed)), err);
    OWNED(PGresult) found =
        set ? pg_query(database,
                       "SELECT s.id FROM forge_threads t JOIN sessions s ON s.id = session_id"
                       " WHERE repo = $1 AND t.number = $2 AND closed AND archived_at IS NULL"
                       " AND NOT EXISTS (SELECT FROM forge_threads WHERE session_id = s.id"
                       "   AND kind <> '" THREAD_ISSUE "' AND NOT closed)",
                       PG_PARAMS(NAMED(name, arena)), err)
            : NULL;
    for (int i = 0; i < PQntuples(found); i++) {
        strings_add(arena, finished, arena_text(arena, pg_next_bytes(&(PgRow){found, i})));
    }
    return found != NULL;
}

bool thread_allow_fix(PgPool *database, ThreadName name, const char *commit, int64_t most,
                      bool *allowed, Error *err) {
    SCOPED(Arena) arena = {0};
    OWNED(PGresult) counted =
        pg_query(database,
                 "UPDATE forge_threads SET fixed_commits = array_remove(fixed_commits, $3) || $3"
                 " WHERE repo = $1 AND number = $2 AND kind = '" THREAD_OURS "'"
                 " AND cardinality(array_remove(fixed_commits, $3)) < $4 RETURNING 1",
                 PG_PARAMS(NAMED(name, &arena), pg_text(commit), pg_int(most)), err);
    *allowed = PQntuples(counted) > 0;
    return counted != NULL;
}

bool threads_any_ours(PgPool *database, const char *repo, bool *any, Error *err) {
    SCOPED(Arena) arena = {0};
    OWNED(PGresult) found = pg_query(database,
                                     "SELECT 1 FROM forge_threads WHERE repo = $1"
                                     " AND kind = '" THREAD_OURS "' AND NOT closed LIMIT 1",
                                     PG_PARAMS(pg_text(thread_key(repo, &arena))), err);
    *any = PQntuples(found) > 0;
    return found != NULL;
}

bool threads_rename(PgPool *database, const char *former_repo, const char *repo, Error *err) {
    SCOPED(Arena) arena = {0};
    OWNED(PGresult) done = pg_query(
        database,
        "UPDATE forge_threads t SET repo = $2 WHERE repo = $1 AND NOT EXISTS (SELECT"
        " FROM forge_threads WHERE (repo, number, session_id) = ($2, t.number, t.session_id))",
        PG_PARAMS(pg_text(thread_key(former_repo, &arena)), pg_text(thread_key(repo, &arena))),
        err);
    return done != NULL;
}

static bool make_forge_user(PgPool *database, Error *err) {
    OWNED(PGresult) made =
        pg_query(database,
                 "INSERT INTO users (id, kind, name, role)"
                 " VALUES ('" FORGE_USER "', 'key', 'Webhooks', 'member') ON CONFLICT DO NOTHING",
                 PG_NO_PARAMS, err);
    return made != NULL;
}

bool forge_user_select(PgPool *database, const char *account, Arena *arena, const char **user,
                       Error *err) {
    OWNED(PGresult) found =
        make_forge_user(database, err)
            ? pg_query(database,
                       "SELECT id FROM active_users WHERE role <> 'viewer'"
                       " AND id = coalesce((SELECT min(user_id) FROM identities"
                       "   WHERE provider = 'github' AND subject = $1), '" FORGE_USER "')",
                       PG_PARAMS(pg_text(account)), err)
            : NULL;
    *user = PQntuples(found) ? arena_text(arena, pg_next_bytes(&(PgRow){found})) : NULL;
    return found != NULL;
}

/* A new one each week, so that the old ones can be deleted like any other session. */
static const char INQUIRY_SESSION[] =
    "WITH found AS ("
    "  SELECT id FROM sessions WHERE created_by COLLATE \"C\" = '" FORGE_USER "'"
    "    AND fingerprint = '' AND created_at > now() - interval '7 days'"
    "    AND id NOT IN (SELECT session_id FROM deletions) ORDER BY number DESC LIMIT 1"
    "), made AS ("
    "  INSERT INTO sessions (id, created_by, fingerprint, title, state, archived_at)"
    "  SELECT $1, '" FORGE_USER "', '', '" INQUIRY_SESSION_TITLE "', $2, now()"
    "  WHERE NOT EXISTS (SELECT FROM found) RETURNING id"
    "), told AS ("
    "  INSERT INTO inputs (session_id, kind, created_by)"
    "  SELECT id, '" INPUT_ROW_CREATED "', '" FORGE_USER "' FROM made)"
    " SELECT id FROM found UNION ALL SELECT id FROM made";

bool inquiry_session_open(PgPool *database, Arena *arena, const char **session, Error *err) {
    SessionState state = {.publish = PUBLISH_NONE, .archived = true};
    checkouts_add(&state.checkouts, "", "", arena);
    OWNED(PGresult) found =
        pg_query(database, INQUIRY_SESSION,
                 PG_PARAMS(pg_text(id_make(arena, "ses", random_digest())),
                           pg_bytes(wire_encode_in(arena, &WIRE_SESSION_STATE, &state))),
                 err);
    if (found) {
        *session = arena_text(arena, pg_next_bytes(&(PgRow){found}));
    }
    return found != NULL;
}
