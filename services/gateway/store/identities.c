#include "services/gateway/store/identities.h"

#include "proto/github_app.h"

#define UPSERT                                                                       \
    "INSERT INTO identities AS i (issuer, subject, provider, login, email, user_id)" \
    " SELECT $1, $2, $3, nullif($4, ''), nullif($5, ''), $6"
#define ON_RETURN \
    " ON CONFLICT (issuer, subject) DO UPDATE SET login = excluded.login, email = excluded.email"
#define ACCOUNT "'provider', $3, 'issuer', $1, 'subject', $2, 'login', $4, 'email', $5"
#define ACCOUNT_PARAMS(identity)                                                              \
    pg_text((identity)->issuer), pg_text((identity)->subject), pg_text((identity)->provider), \
        pg_text(identity_handle(identity)), pg_text(email_of(identity))

static const char *email_of(const Identity *identity) {
    return identity->emails.count ? identity->emails.items[0] : "";
}

static const char *name_of(const Identity *identity) {
    EACH (name, STRINGS(identity->name, identity->login, email_of(identity))) {
        if (!text_empty(*name)) {
            return *name;
        }
    }
    return identity->subject;
}

bool identity_enter(PgPool *database, const Identity *identity, Role role, Arena *arena,
                    const char **user, Error *err) {
    static const char SQL[] =
        "WITH known AS (" UPSERT ON_RETURN " RETURNING user_id),"
        " made AS (INSERT INTO users (id, kind, name, role)"
        "   SELECT user_id, 'person', $7, $8 FROM known WHERE user_id = $6"
        "   RETURNING audit('user.created', id,"
        "     jsonb_build_object('user', id, 'name', name, 'role', role, " ACCOUNT ")))"
        " SELECT user_id FROM known";
    OWNED(PGresult) found = pg_query(
        database, SQL,
        PG_PARAMS(ACCOUNT_PARAMS(identity), pg_text(id_make(arena, "usr", random_digest())),
                  pg_text(name_of(identity)), pg_text(role_name(role))),
        err);
    if (found) {
        *user = arena_text(arena, pg_next_bytes(&(PgRow){found}));
    }
    return found != NULL;
}

bool identity_connect(PgPool *database, const Identity *identity, const char *user, Error *err) {
    static const char SQL[] = UPSERT
        " WHERE NOT EXISTS (SELECT FROM identities"
        "   WHERE user_id = $6 AND issuer = $1 AND subject <> $2)" ON_RETURN " WHERE i.user_id = $6"
        " RETURNING audit('identity.connected', $6, jsonb_build_object(" ACCOUNT "))";
    return row_changed(
        database, SQL, PG_PARAMS(ACCOUNT_PARAMS(identity), pg_text(user)), ERR_CONFLICT,
        "that account is another user's, or you have connected a different one", err);
}

static bool check_unlimited(PgPool *database, const char *user, Error *err) {
    OWNED(PGresult) limit =
        pg_query(database,
                 "SELECT 'are a viewer' FROM users WHERE id = $1 AND role = 'viewer'"
                 " UNION ALL SELECT 'have a budget' FROM user_budgets WHERE user_id = $1"
                 " AND num_nonnulls(steps, tokens, cost_micros, seconds) > 0",
                 PG_PARAMS(pg_text(user)), err);
    return limit && (PQntuples(limit) == 0 ||
                     fail(err, ERR_FORBIDDEN,
                          "you cannot disconnect an account while you %s, since it could then sign "
                          "in as a new user without that limit; ask an admin",
                          pg_next_text(&(PgRow){limit})));
}

bool identity_disconnect(PgPool *database, const char *user, const char *provider, Error *err) {
    static const char SQL[] =
        "WITH forgotten AS (DELETE FROM repo_checks WHERE user_id = $1 AND $2 = 'github')"
        " DELETE FROM identities WHERE user_id = $1 AND provider = $2"
        " RETURNING audit('identity.disconnected', $1,"
        "   jsonb_build_object('provider', provider, 'issuer', issuer, 'subject', subject))";
    return check_unlimited(database, user, err) &&
           row_changed(database, SQL, PG_PARAMS(pg_text(user), pg_text(provider)), ERR_NOT_FOUND,
                       "you have connected no account there", err);
}

bool identity_note_refusal(PgPool *database, const Identity *identity, const char *address,
                           Error *err) {
    OWNED(PGresult) result =
        pg_query(database,
                 "SELECT audit('sign_in.refused', 'outboard', jsonb_build_object(" ACCOUNT
                 ", 'address', $6))",
                 PG_PARAMS(ACCOUNT_PARAMS(identity), pg_text(address)), err);
    return result != NULL;
}

bool identity_login(PgPool *database, const char *user, const char *provider, Arena *arena,
                    const char **login, Error *err) {
    OWNED(PGresult) found =
        pg_query(database, "SELECT login FROM identities WHERE user_id = $1 AND provider = $2",
                 PG_PARAMS(pg_text(user), pg_text(provider)), err);
    if (PQntuples(found)) {
        *login = arena_text(arena, pg_next_bytes(&(PgRow){found}));
    }
    return found != NULL;
}

bool identity_co_author(PgPool *database, const Settings *settings, const char *user, Arena *arena,
                        const char **out, Error *err) {
    OWNED(PGresult) found =
        pg_query(database,
                 "SELECT provider = 'github', login, subject, name, email"
                 " FROM identities JOIN users ON id = user_id WHERE user_id = $1"
                 " AND (provider = 'github' OR email IS NOT NULL) ORDER BY 1 DESC, issuer LIMIT 1",
                 PG_PARAMS(pg_text(user)), err);
    if (PQntuples(found)) {
        PgRow row = {found};
        bool on_github = pg_next_bool(&row);
        const char *login = pg_next_text(&row);
        const char *account = pg_next_text(&row);
        const char *name = pg_next_text(&row);
        *out = on_github ? github_co_author(settings, login, account, arena)
                         : co_author_of(name, pg_next_text(&row), arena);
    }
    return found != NULL;
}

bool identity_tokens(PgPool *database, const char *user, const char *issuer, Arena *arena,
                     Slice *sealed, Error *err) {
    OWNED(PGresult) found =
        pg_query(database, "SELECT tokens FROM identities WHERE user_id = $1 AND issuer = $2",
                 PG_PARAMS(pg_text(user), pg_text(issuer)), err);
    *sealed = PQntuples(found) ? arena_copy(arena, pg_next_bytes(&(PgRow){found})) : S("");
    return found != NULL;
}

bool identity_keep_tokens(PgPool *database, const char *user, const char *issuer, Slice sealed,
                          Error *err) {
    OWNED(PGresult) result =
        pg_query(database,
                 "UPDATE identities SET tokens = nullif($3, ''), renewed_at = NULL"
                 " WHERE user_id = $1 AND issuer = $2",
                 PG_PARAMS(pg_text(user), pg_text(issuer), pg_bytes(sealed)), err);
    return result != NULL;
}

bool identity_begin_renewal(PgPool *database, const char *user, Slice sealed, int64_t lease_ms) {
    OWNED(PGresult) taken =
        pg_query(database,
                 "UPDATE identities SET renewed_at = now() WHERE user_id = $1 AND tokens = $2"
                 " AND coalesce(renewed_at < now() - $3 * interval '1 ms', true) RETURNING 1",
                 PG_PARAMS(pg_text(user), pg_bytes(sealed), pg_int(lease_ms)), IGNORE_ERROR);
    return PQntuples(taken) > 0;
}

bool link_insert(PgPool *database, const char *token, const char *user, int64_t expires_ms,
                 const char *by, Error *err) {
    static const char SQL[] =
        "WITH cleared AS (DELETE FROM sign_in_links WHERE expires_at < now() AND sha256 <> $1)"
        " INSERT INTO sign_in_links VALUES ($1, $2, $3) ON CONFLICT DO NOTHING"
        " RETURNING audit('sign_in_link.created', $4,"
        "   jsonb_build_object('user', user_id, 'expires_at', api_time(expires_at)))";
    Digest digest = sha256(slice_of(token));
    OWNED(PGresult) result = pg_query(
        database, SQL,
        PG_PARAMS(pg_bytes(digest_slice(&digest)), pg_text(user), pg_time(expires_ms), pg_text(by)),
        err);
    return result != NULL;
}

bool link_redeem(PgPool *database, Slice token, Arena *arena, const char **user, Error *err) {
    Digest digest = sha256(token);
    OWNED(PGresult) used = pg_query(
        database,
        "DELETE FROM sign_in_links WHERE sha256 = $1 AND expires_at > now() RETURNING user_id",
        PG_PARAMS(pg_bytes(digest_slice(&digest))), err);
    if (PQntuples(used) == 0) {
        return used && fail(err, ERR_UNAUTHORIZED,
                            "this link has been used or has expired; ask for another");
    }
    *user = arena_text(arena, pg_next_bytes(&(PgRow){used}));
    return true;
}
