#include "services/gateway/store/keys.h"

#define KEYS                                                                                    \
    "SELECT json_build_object('id', k.id, 'kind', k.kind, 'name', k.name, 'user', user_id,"     \
    "  'role', u.role, 'scopes', scopes, 'repos', repos, 'created_at', api_time(k.created_at)," \
    "  'expires_at', api_time(expires_at), 'used_at', api_time(used_at),"                       \
    "  'revoked_at', api_time(revoked_at))::text, k.number "                                    \
    "FROM api_keys k JOIN users u ON u.id = user_id"

#define NO_SUCH_KEY "there is no such key"

static const char INSERT[] =
    "WITH made AS ("
    "  INSERT INTO api_keys (id, sha256, name, user_id, scopes, repos, expires_at)"
    "  SELECT $1, $2, $3, coalesce($4, $1), $6, nullif($7, '{}'), $8"
    "  WHERE (SELECT count(*) FROM callers WHERE user_id = $4 AND kind = 'key') < $10"
    "  ON CONFLICT DO NOTHING RETURNING id, audit('key.created', $9, jsonb_build_object("
    "    'key', id, 'name', name, 'user', user_id, 'role', nullif($5, ''), 'scopes', scopes,"
    "    'repos', repos, 'expires_at', api_time(expires_at)))"
    ") INSERT INTO users (id, kind, name, role) "
    "  SELECT id, 'key', $3, $5 FROM made WHERE $4 IS NULL";

bool key_insert(Db db, const Creation *creation, const NewKey *key) {
    SCOPED(PgArray) scopes = text_array(key->scopes);
    SCOPED(PgArray) repos = text_array(key->repos);
    Digest digest = sha256(slice_of(key->token));
    PgValue id = pg_text(creation->id);
    PgValue hash = pg_bytes(digest_slice(&digest));
    OWNED(PGresult) made = sql_query(db, INSERT,
                                     PG_PARAMS(id, hash, pg_text(key->name), pg_text(key->user),
                                               pg_text(role_name(key->role)), pg_array(&scopes),
                                               pg_array(&repos), pg_time(key->expires_ms),
                                               pg_text(creation->user), pg_int(USER_KEYS_MAX)));
    OWNED(PGresult) found =
        made ? sql_query(db, "SELECT sha256 = $2 FROM api_keys WHERE id = $1", PG_PARAMS(id, hash))
             : NULL;
    if (!has_row(db, found, ERR_CONFLICT, "a user may have %d keys; revoke some", USER_KEYS_MAX)) {
        return false;
    }
    if (!pg_next_bool(&(PgRow){found})) {
        return fail(db.err, ERR_KEY_REUSED, KEY_REUSED_WORDS);
    }
    return true;
}

json_t *key_select(Db db, const char *id) {
    return row_json(db, KEYS " WHERE k.id = $1", PG_PARAMS(pg_text(id)), ERR_NOT_FOUND,
                    NO_SUCH_KEY);
}

json_t *keys_select(Db db, const char *user, ListPage *page) {
    static const char SQL[] =
        KEYS " WHERE revoked_at IS NULL AND coalesce(expires_at > now(), true)"
             " AND ($1 IS NULL OR user_id = $1) AND k.number < $2"
             " ORDER BY k.number DESC LIMIT $3 + 1";
    return rows_json(db, SQL, PG_PARAMS(pg_text(user), pg_int(page->cursor), pg_int(page->limit)),
                     page);
}

bool key_revoke(Db db, const char *id, const char *user, const char *by) {
    static const char SQL[] =
        "WITH found AS (SELECT id FROM api_keys WHERE id = $1 AND ($2 IS NULL OR user_id = $2)),"
        " revoked AS (UPDATE api_keys SET revoked_at = now()"
        "   WHERE id IN (SELECT id FROM found) AND revoked_at IS NULL"
        "   RETURNING audit(CASE kind WHEN 'key' THEN 'key.revoked' ELSE 'user.signed_out' END, $3,"
        "     jsonb_build_object('key', id, 'user', user_id)))"
        " SELECT FROM found";
    return row_changed(db, SQL, PG_PARAMS(pg_text(id), pg_text(user), pg_text(by)), ERR_NOT_FOUND,
                       NO_SUCH_KEY);
}

bool sign_in_insert(Db db, const NewSignIn *sign_in) {
    static const char SQL[] =
        "WITH cleared AS (DELETE FROM api_keys WHERE user_id = $3 AND kind = 'cookie'"
        "   AND (expires_at < now() OR revoked_at IS NOT NULL))"
        " INSERT INTO api_keys (id, sha256, user_id, kind, name, expires_at)"
        " SELECT $1, $2, id, 'cookie', $4 || ' from ' || $5, $6 FROM users"
        "   WHERE id = $3 AND disabled_at IS NULL"
        " RETURNING audit('user.signed_in', $3,"
        "   jsonb_build_object('key', id, 'method', $4, 'address', $5))";
    Digest digest = sha256(slice_of(sign_in->token));
    return row_changed(db, SQL,
                       PG_PARAMS(pg_text(id_make(db.arena, "key", random_digest())),
                                 pg_bytes(digest_slice(&digest)), pg_text(sign_in->user),
                                 pg_text(sign_in->method), pg_text(sign_in->address),
                                 pg_time(sign_in->expires_ms)),
                       ERR_FORBIDDEN, "an admin has disabled your account");
}
