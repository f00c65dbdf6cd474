#include "services/gateway/store/users.h"

#define USERS                                                                                    \
    "SELECT json_build_object('id', id, 'kind', kind, 'name', name, 'role', role,"               \
    "  'email', (SELECT min(email) FROM identities WHERE user_id = u.id),"                       \
    "  'identities', (SELECT coalesce(json_agg(json_build_object('provider', provider,"          \
    "     'login', login) ORDER BY provider), '[]') FROM identities WHERE user_id = u.id),"      \
    "  'lapsed', disabled_at IS NULL AND NOT EXISTS (SELECT FROM active_users WHERE id = u.id)," \
    "  'created_at', api_time(created_at), 'disabled_at', api_time(disabled_at))::text, number " \
    "FROM users u"

#define NO_SUCH_USER "there is no such user"

json_t *user_select(Db db, const char *id) {
    return row_json(db, USERS " WHERE id = $1", PG_PARAMS(pg_text(id)), ERR_NOT_FOUND,
                    NO_SUCH_USER);
}

json_t *user_find(Db db, const char *reference) {
    static const char SQL[] =
        USERS " WHERE id IN (SELECT $1 UNION SELECT user_id FROM identities"
              "   WHERE lower($1) IN (lower(email), lower(provider || ':' || login))) LIMIT 2";
    OWNED(json_t) found =
        rows_json(db, SQL, PG_PARAMS(pg_text(reference)), &(ListPage){.limit = 2});
    if (json_array_size(found) == 2) {
        fail(db.err, ERR_CONFLICT,
             "more than one user goes by that; give the id of the one you mean");
    } else if (found && json_array_size(found) == 0) {
        fail(db.err, ERR_NOT_FOUND,
             NO_SUCH_USER "; give the id, e-mail address or github:LOGIN of one who has signed in");
    }
    return json_array_size(found) == 1 ? json_incref(json_array_get(found, 0)) : NULL;
}

json_t *users_select(Db db, ListPage *page) {
    return rows_json(db,
                     USERS " WHERE kind = 'person' AND number > $1 ORDER BY number LIMIT $2 + 1",
                     PG_PARAMS(pg_int(page->cursor), pg_int(page->limit)), page);
}

bool user_insert(Db db, const Creation *creation, const char *name, Role role) {
    static const char SQL[] =
        "WITH made AS (INSERT INTO users (id, kind, name, role) VALUES ($1, 'person', $2, $3)"
        "  ON CONFLICT DO NOTHING RETURNING audit('user.created', $4,"
        "    jsonb_build_object('user', id, 'name', name, 'role', role)))"
        " SELECT WHERE NOT EXISTS (SELECT FROM users WHERE id = $1 AND (name, role) <> ($2, $3))";
    return row_changed(db, SQL,
                       PG_PARAMS(pg_text(creation->id), pg_text(name), pg_text(role_name(role)),
                                 pg_text(creation->user)),
                       ERR_KEY_REUSED, KEY_REUSED_WORDS);
}

bool user_restore_first_admin(Db db, const char *by) {
    static const char SQL[] =
        "INSERT INTO users AS u (id, kind, name, role)"
        " VALUES ('" FIRST_ADMIN "', 'person', 'admin', 'admin')"
        " ON CONFLICT (id) DO UPDATE SET role = 'admin', disabled_at = NULL"
        "   WHERE u.role <> 'admin' OR u.disabled_at IS NOT NULL"
        " RETURNING audit(CASE WHEN created_at = now() THEN 'user.created' ELSE 'user.changed' END,"
        "   $1, jsonb_build_object('user', id, 'name', name, 'role', role, 'disabled', false))";
    return sql_run(db, SQL, PG_PARAMS(pg_text(by)));
}

bool user_update(Db db, const char *id, UserChange change, const char *by) {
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
    return row_changed(db, SQL,
                       PG_PARAMS(pg_text(id), pg_text(change.name), pg_text(role_name(change.role)),
                                 pg_bool(change.disabled != NULL),
                                 pg_bool(change.disabled && *change.disabled), pg_text(by)),
                       ERR_NOT_FOUND, NO_SUCH_USER);
}

bool user_extend_access(Db db, const char *id, int64_t until_ms) {
    return sql_run(db, "UPDATE users SET access_until = $2 WHERE id = $1 AND access_until < $2",
                   PG_PARAMS(pg_text(id), pg_time(until_ms)));
}
