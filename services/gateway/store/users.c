#include "services/gateway/store/users.h"

#define USERS                                                                                    \
    "SELECT json_build_object('id', id, 'kind', kind, 'name', name, 'role', role,"               \
    "  'email', (SELECT min(email) FROM identities WHERE user_id = u.id),"                       \
    "  'identities', (SELECT coalesce(json_agg(json_build_object('provider', provider,"          \
    "     'login', login) ORDER BY provider), '[]') FROM identities WHERE user_id = u.id),"      \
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
        "WITH signed_out AS (UPDATE api_keys SET revoked_at = now()"
        "   WHERE $4 AND $5 AND user_id = $1 AND kind = 'cookie' AND revoked_at IS NULL),"
        " unlinked AS (DELETE FROM sign_in_links WHERE $4 AND $5 AND user_id = $1)"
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
