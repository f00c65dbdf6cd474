#include "services/gateway/store/users.h"

#include "proto/session/inputs.h"

#define USERS                                                                                    \
    "SELECT json_build_object('id', id, 'kind', kind, 'name', name, 'role', role,"               \
    "  'email', (SELECT min(email) FROM identities WHERE user_id = u.id),"                       \
    "  'identities', (SELECT coalesce(json_agg(json_build_object('provider', provider,"          \
    "     'login', login) ORDER BY provider), '[]') FROM identities WHERE user_id = u.id),"      \
    "  'lapsed', disabled_at IS NULL AND NOT EXISTS (SELECT FROM active_users WHERE id = u.id)," \
    "  'created_at', api_time(created_at), 'disabled_at', api_time(disabled_at))::text, number " \
    "FROM users u"

#define NO_SUCH_USER "there is no such user"

json_t *user_select(PgPool *database, const char *id, Error *err) {
    return row_json(database, USERS " WHERE id = $1", PG_PARAMS(pg_text(id)), ERR_NOT_FOUND,
                    NO_SUCH_USER, err);
}

json_t *user_find(PgPool *database, const char *reference, Error *err) {
    static const char SQL[] =
        USERS " WHERE id IN (SELECT $1 UNION SELECT user_id FROM identities"
              "   WHERE lower($1) IN (lower(email), lower(provider || ':' || login))) LIMIT 2";
    OWNED(json_t) found =
        rows_json(database, SQL, PG_PARAMS(pg_text(reference)), &(RowPage){.limit = 2}, err);
    if (json_array_size(found) == 2) {
        fail(err, ERR_CONFLICT, "more than one user goes by that; give the id of the one you mean");
    } else if (found && json_array_size(found) == 0) {
        fail(err, ERR_NOT_FOUND,
             NO_SUCH_USER "; give the id, e-mail address or github:LOGIN of one who has signed in");
    }
    return json_array_size(found) == 1 ? json_incref(json_array_get(found, 0)) : NULL;
}

json_t *users_select(PgPool *database, RowPage *page, Error *err) {
    return rows_json(database,
                     USERS " WHERE kind = 'person' AND number > $1 ORDER BY number LIMIT $2 + 1",
                     PG_PARAMS(pg_int(page->cursor), pg_int(page->limit)), page, err);
}

bool user_insert(PgPool *database, const Creation *creation, const char *name, Role role,
                 Error *err) {
    static const char SQL[] =
        "WITH made AS (INSERT INTO users (id, kind, name, role) VALUES ($1, 'person', $2, $3)"
        "  ON CONFLICT DO NOTHING RETURNING audit('user.created', $4,"
        "    jsonb_build_object('user', id, 'name', name, 'role', role)))"
        " SELECT WHERE NOT EXISTS (SELECT FROM users WHERE id = $1 AND (name, role) <> ($2, $3))";
    return row_changed(database, SQL,
                       PG_PARAMS(pg_text(creation->id), pg_text(name), pg_text(role_name(role)),
                                 pg_text(creation->user)),
                       ERR_KEY_REUSED, KEY_REUSED_WORDS, err);
}

bool user_restore_first_admin(PgPool *database, const char *by, Error *err) {
    static const char SQL[] =
        "INSERT INTO users AS u (id, kind, name, role)"
        " VALUES ('" FIRST_ADMIN "', 'person', 'admin', 'admin')"
        " ON CONFLICT (id) DO UPDATE SET role = 'admin', disabled_at = NULL"
        "   WHERE u.role <> 'admin' OR u.disabled_at IS NOT NULL"
        " RETURNING audit(CASE WHEN created_at = now() THEN 'user.created' ELSE 'user.changed' END,"
        "   $1, jsonb_build_object('user', id, 'name', name, 'role', role, 'disabled', false))";
    OWNED(PGresult) result = pg_query(database, SQL, PG_PARAMS(pg_text(by)), err);
    return result != NULL;
}

bool user_update(PgPool *database, const char *id, UserChange change, const char *by, Error *err) {
    static const char SQL[] =
        "WITH disabled AS (SELECT $1 AS id WHERE $4 AND $5"
        "   UNION SELECT twin.user_id FROM user_aliases own JOIN user_aliases twin USING (alias)"
        "     JOIN users u ON u.id = twin.user_id AND u.disabled_at IS NULL"
        "   WHERE $4 AND $5 AND own.user_id = $1 AND twin.user_id <> $6),"
        " signed_out AS (UPDATE api_keys SET revoked_at = now()"
        "   WHERE user_id IN (TABLE disabled) AND kind = 'cookie' AND revoked_at IS NULL),"
        " unlinked AS (DELETE FROM sign_in_links WHERE user_id IN (TABLE disabled)),"
        " twins AS (UPDATE users SET disabled_at = now() WHERE id IN (TABLE disabled) AND id <> $1"
        "   RETURNING audit('user.changed', $6, jsonb_build_object("
        "     'user', id, 'name', name, 'role', role, 'disabled', true, 'along_with', $1)))"
        " UPDATE users SET name = coalesce(nullif($2, ''), name),"
        "   role = coalesce(nullif($3, ''), role), disabled_at = CASE"
        "     WHEN NOT $4 THEN disabled_at WHEN $5 THEN coalesce(disabled_at, now()) END"
        " WHERE id = $1 RETURNING audit('user.changed', $6, jsonb_build_object("
        "   'user', id, 'name', name, 'role', role, 'disabled', disabled_at IS NOT NULL))";
    return row_changed(database, SQL,
                       PG_PARAMS(pg_text(id), pg_text(change.name), pg_text(role_name(change.role)),
                                 pg_bool(change.disabled != NULL),
                                 pg_bool(change.disabled && *change.disabled), pg_text(by)),
                       ERR_NOT_FOUND, NO_SUCH_USER, err);
}

bool user_extend_access(PgPool *database, const char *id, int64_t until_ms, Error *err) {
    OWNED(PGresult) result =
        pg_query(database, "UPDATE users SET access_until = $2 WHERE id = $1 AND access_until < $2",
                 PG_PARAMS(pg_text(id), pg_time(until_ms)), err);
    return result != NULL;
}

bool session_owner_is_active(PgPool *database, const char *session, bool *active, Error *err) {
    OWNED(PGresult) found = pg_query(
        database,
        "SELECT FROM sessions s JOIN active_users u ON u.id = s.created_by WHERE s.id = $1",
        PG_PARAMS(pg_text(session)), err);
    *active = PQntuples(found) > 0;
    return found != NULL;
}

/*
 * The newest go first, so that cancelling one never lets the next begin. A message that steers has
 * ended its own run and cannot be taken back, so the turn that it joined is cancelled instead.
 */
bool inactive_users_cancel_runs(PgPool *database, const char *by, Arena *arena, Strings *sessions,
                                Error *err) {
    static const char SQL[] =
        "WITH open AS (SELECT id, number, session_id, workflow, status, created_by,"
        "    min(number) OVER (PARTITION BY session_id) AS oldest"
        "  FROM runs WHERE finished_at IS NULL),"
        " authors AS (SELECT id, created_by FROM open UNION ALL"
        "  SELECT r.id, s.created_by FROM open r"
        "  JOIN runs s ON s.session_id = r.session_id AND s.number > r.oldest"
        "    AND s.result = convert_to('{\"joined_run_id\":\"' || r.id || '\"}', 'UTF8')"
        "  WHERE r.status <> 'queued'),"
        " asked AS (INSERT INTO inputs (session_id, kind, run_id, created_by)"
        "  SELECT session_id, '" INPUT_ROW_CANCEL "', r.id, $1 FROM open r"
        "  WHERE workflow NOT IN ('" WORKFLOW_ARCHIVE "', '" WORKFLOW_HIBERNATE "')"
        "    AND id IN (SELECT a.id FROM authors a JOIN users u ON u.id = a.created_by"
        "      WHERE NOT EXISTS (SELECT FROM active_users WHERE id = u.id))"
        "    AND NOT EXISTS (SELECT FROM inputs WHERE session_id = r.session_id AND run_id = r.id"
        "      AND kind = '" INPUT_ROW_CANCEL "')"
        "  ORDER BY r.number DESC RETURNING session_id)"
        " SELECT DISTINCT session_id FROM asked";
    OWNED(PGresult) asked = pg_query(database, SQL, PG_PARAMS(pg_text(by)), err);
    for (int i = 0; i < PQntuples(asked); i++) {
        strings_add(arena, sessions, arena_text(arena, pg_next_bytes(&(PgRow){asked, i})));
    }
    return asked != NULL;
}
