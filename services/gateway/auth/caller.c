#include "services/gateway/auth/caller.h"

#include "common/crypto/hash.h"

/* How stale a key's `used_at` may be, so that few requests write it. */
#define USE_NOTED_MS (10 * MINUTE_MS)

#define CALLERS                                                                           \
    "SELECT user_id, id, role, writes, kind = 'cookie', array_to_string(repos, E'\\n'), " \
    "expires_at, used_at FROM callers"

static const char *const ROLE_NAMES[] = {"", "viewer", "member", "admin"};

Role role_parse(const char *name) {
    Role role = ROLE_ADMIN;
    while (role != ROLE_NONE && !text_equal(name, ROLE_NAMES[role])) {
        role--;
    }
    return role;
}

const char *role_name(Role role) {
    return ROLE_NAMES[role];
}

static void read_caller(PgRow *row, Arena *arena, Caller *out) {
    *out = (Caller){.user = arena_text(arena, pg_next_bytes(row))};
    out->key = arena_text(arena, pg_next_bytes(row));
    out->role = role_parse(pg_next_text(row));
    out->writes = pg_next_bool(row);
    out->by_cookie = pg_next_bool(row);
    for (Slice repos = pg_next_bytes(row); repos.len;) {
        strings_add(arena, &out->repos, arena_text(arena, slice_split(&repos, '\n')));
    }
    out->expires_ms = pg_next_time(row);
}

bool caller_by_token(PgPool *database, Slice token, bool by_cookie, Arena *arena, Caller *out,
                     Error *err) {
    Digest digest = sha256(token);
    OWNED(PGresult) found =
        pg_query(database, CALLERS " WHERE sha256 = $1 AND (kind = 'cookie') = $2",
                 PG_PARAMS(pg_bytes(digest_slice(&digest)), pg_bool(by_cookie)), err);
    if (PQntuples(found) == 0) {
        return found != NULL;
    }
    PgRow row = {found};
    read_caller(&row, arena, out);
    out->token = token;
    if (pg_next_time(&row) < clock_now_ms() - USE_NOTED_MS) {
        PQclear(pg_query(database,
                         "UPDATE api_keys SET used_at = now() WHERE id IN ("
                         "  SELECT id FROM api_keys WHERE id = $1 FOR NO KEY UPDATE SKIP LOCKED)",
                         PG_PARAMS(pg_text(out->key)), IGNORE_ERROR));
    }
    return true;
}

bool key_has_lapsed(PgPool *database, Slice token) {
    Digest digest = sha256(token);
    OWNED(PGresult) found = pg_query(
        database,
        "SELECT FROM api_keys k JOIN users u ON u.id = k.user_id WHERE sha256 = $1"
        " AND revoked_at IS NULL AND coalesce(expires_at > now(), true)"
        " AND disabled_at IS NULL AND NOT EXISTS (SELECT FROM active_users WHERE id = u.id)",
        PG_PARAMS(pg_bytes(digest_slice(&digest))), IGNORE_ERROR);
    return PQntuples(found) > 0;
}

bool caller_by_key(PgPool *database, const char *key_id, Arena *arena, Caller *out, Error *err) {
    OWNED(PGresult) found =
        pg_query(database, CALLERS " WHERE id = $1", PG_PARAMS(pg_text(key_id)), err);
    if (PQntuples(found)) {
        read_caller(&(PgRow){found}, arena, out);
    }
    return found != NULL;
}

bool caller_may(const Caller *caller, Permission needed, const char *membership) {
    bool is_admin = caller->role == ROLE_ADMIN;
    bool is_member = caller->role >= ROLE_MEMBER;
    bool owns = is_admin || (is_member && text_equal(membership, "own"));
    switch (needed) {
    case ANYONE:
        return true;
    case SIGNED_IN:
        return caller->role != ROLE_NONE;
    case MEMBERS:
        return is_member;
    case MAY_VIEW:
        return is_admin || (caller->role != ROLE_NONE && !text_empty(membership));
    case MAY_STOP:
    case MAY_PROMPT:
        return caller->writes && (owns || (is_member && text_equal(membership, "prompt")));
    case MAY_OWN:
        return owns;
    default:
        return is_admin;
    }
}

const char *caller_list_filter(const Caller *caller) {
    return caller->role == ROLE_ADMIN ? NULL : caller->user;
}
