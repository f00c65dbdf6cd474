#include "services/gateway/store/callers.h"

/* A key's `used_at` may be this stale, so that few requests write it. */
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
    *out = (Caller){.user = row_text(row, arena)};
    out->key = row_text(row, arena);
    out->role = role_parse(pg_next_text(row));
    out->writes = pg_next_bool(row);
    out->by_cookie = pg_next_bool(row);
    out->repos = strings_split(arena, pg_next_bytes(row), '\n');
    out->expires_ms = pg_next_time(row);
}

bool caller_by_token(Db db, Slice token, bool by_cookie, Caller *out) {
    OWNED(PGresult) found =
        sql_query(db, CALLERS " WHERE sha256 = $1 AND (kind = 'cookie') = $2",
                  PG_PARAMS(pg_digest(sha256(token), db.arena), pg_bool(by_cookie)));
    if (PQntuples(found) == 0) {
        return found != NULL;
    }
    PgRow row = {found};
    read_caller(&row, db.arena, out);
    out->token = token;
    if (pg_next_time(&row) < clock_now_ms() - USE_NOTED_MS) {
        sql_run(db,
                "UPDATE api_keys SET used_at = now() WHERE id IN ("
                "  SELECT id FROM api_keys WHERE id = $1 FOR NO KEY UPDATE SKIP LOCKED)",
                PG_PARAMS(pg_text(out->key)));
    }
    return true;
}

bool key_has_lapsed(Db db, Slice token) {
    OWNED(PGresult) found = sql_query(
        db,
        "SELECT FROM api_keys k JOIN users u ON u.id = k.user_id WHERE sha256 = $1"
        " AND revoked_at IS NULL AND coalesce(expires_at > now(), true)"
        " AND disabled_at IS NULL AND NOT EXISTS (SELECT FROM active_users WHERE id = u.id)",
        PG_PARAMS(pg_digest(sha256(token), db.arena)));
    return PQntuples(found) > 0;
}

bool caller_by_key(Db db, const char *key_id, Caller *out) {
    OWNED(PGresult) found = sql_query(db, CALLERS " WHERE id = $1", PG_PARAMS(pg_text(key_id)));
    if (PQntuples(found)) {
        read_caller(&(PgRow){found}, db.arena, out);
    }
    return found != NULL;
}

/* Of two kinds of access the stronger, "own", sorts first. */
#define MEMBERSHIP(session)                                                                  \
    "SELECT session_id, access FROM standings WHERE user_id = $2 AND session_id = (" session \
    ") ORDER BY access"

bool membership_select(Db db, NamedBy by, const char *id, const char *user, Membership *out) {
    static const char *const SQL[] = {
        [BY_SESSION] = MEMBERSHIP("$1"),
        [BY_RUN] = MEMBERSHIP("SELECT session_id FROM runs WHERE id = $1"),
        [BY_SNAPSHOT] = MEMBERSHIP("SELECT session_id FROM snapshots WHERE id = $1"),
    };
    OWNED(PGresult) found = sql_query(db, SQL[by], PG_PARAMS(pg_text(id), pg_text(user)));
    *out = (Membership){0};
    if (PQntuples(found)) {
        PgRow row = {found};
        out->session = row_text(&row, db.arena);
        out->access = row_text(&row, db.arena);
    }
    return found != NULL;
}

bool credentials_select(Db db, Strings credentials, Strings sessions, CredentialAccesses *out) {
    static const char SQL[] =
        "SELECT EXISTS (SELECT FROM open_shares WHERE id = n.credential), c.role, c.writes,"
        "  (SELECT min(access) FROM standings WHERE session_id = n.session AND user_id = c.user_id)"
        " FROM unnest($1, $2) WITH ORDINALITY AS n (credential, session, place)"
        " LEFT JOIN callers c ON c.id = n.credential ORDER BY place";
    OWNED(PGresult) found = sql_query(
        db, SQL, PG_PARAMS(pg_texts(credentials, db.arena), pg_texts(sessions, db.arena)));
    ROW_EACH (row, found) {
        CredentialAccess *held = ARRAY_PUSH(db.arena, out);
        held->is_open_share = pg_next_bool(&row);
        held->caller.role = role_parse(pg_next_text(&row));
        held->caller.writes = pg_next_bool(&row);
        held->access = row_text(&row, db.arena);
    }
    return found != NULL;
}
