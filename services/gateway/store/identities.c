#include "services/gateway/store/identities.h"

#include "services/gateway/store/people.h"
#include "services/shared/github_app.h"

#define UPSERT                                                                           \
    "INSERT INTO identities AS i"                                                        \
    " (issuer, subject, provider, login, email, user_id, emails, orgs, admitted_until, " \
    "checked_at)"                                                                        \
    " SELECT $1, $2, $3, nullif($4, ''), nullif($5, ''), $6, $7, $8, $9, now()"
#define ON_RETURN                                                                                  \
    " ON CONFLICT (issuer, subject) DO UPDATE SET login = excluded.login, email = excluded.email," \
    " emails = excluded.emails, orgs = excluded.orgs, checked_at = now(),"                         \
    " admitted_until = coalesce(excluded.admitted_until, CASE WHEN i.admitted_until < now()"       \
    " THEN i.admitted_until WHEN i.admitted_until IS NOT NULL THEN now() END)"
#define ACCOUNT "'provider', $3, 'issuer', $1, 'subject', $2, 'login', $4, 'email', $5"
#define ACCOUNT_PARAMS(identity)                                                              \
    pg_text((identity)->issuer), pg_text((identity)->subject), pg_text((identity)->provider), \
        pg_text(identity_handle(identity)), pg_text(email_of(identity))

const char *identity_handle(const Identity *identity) {
    return text_equal(identity->provider, PROVIDER_OIDC) ? identity->subject : identity->login;
}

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

const char *identity_enter(Db db, const Identity *identity, int64_t admitted_until_ms, Role role) {
    static const char SQL[] =
        "WITH known AS (" UPSERT
        "   WHERE EXISTS (SELECT FROM identities WHERE issuer = $1 AND subject = $2)"
        "   OR NOT EXISTS (SELECT FROM user_aliases JOIN users u ON u.id = user_id"
        "     WHERE alias IN (SELECT aliases_of($1, $2, $7)) AND u.disabled_at IS NOT NULL"
        "   )" ON_RETURN " RETURNING user_id),"
        " made AS (INSERT INTO users (id, kind, name, role, access_until)"
        "   SELECT user_id, 'person', $10, $11, now() FROM known WHERE user_id = $6"
        "   RETURNING audit('user.created', id,"
        "     jsonb_build_object('user', id, 'name', name, 'role', role, " ACCOUNT ")))"
        " SELECT user_id FROM known";
    return row_first(
        db, SQL,
        PG_PARAMS(ACCOUNT_PARAMS(identity), pg_text(id_make(db.arena, "usr", random_digest())),
                  pg_texts(identity->emails, db.arena), pg_texts(identity->orgs, db.arena),
                  pg_time(admitted_until_ms), pg_text(name_of(identity)), pg_text(role_name(role))),
        ERR_FORBIDDEN, "an admin has disabled a user who had this account or address");
}

bool identity_connect(Db db, const Identity *identity, int64_t admitted_until_ms,
                      const char *user) {
    static const char SQL[] = UPSERT
        " WHERE NOT EXISTS (SELECT FROM identities"
        "   WHERE user_id = $6 AND issuer = $1 AND subject <> $2)" ON_RETURN " WHERE i.user_id = $6"
        " RETURNING audit('identity.connected', $6, jsonb_build_object(" ACCOUNT "))";
    return row_changed(
        db, SQL,
        PG_PARAMS(ACCOUNT_PARAMS(identity), pg_text(user), pg_texts(identity->emails, db.arena),
                  pg_texts(identity->orgs, db.arena), pg_time(admitted_until_ms)),
        ERR_CONFLICT, "that account is another user's, or you have connected a different one");
}

bool identity_claim_due(Db db, const char *provider, const char *issuer, int64_t every_s,
                        DueAccount *out) {
    static const char SQL[] =
        "UPDATE identities SET checked_at = now() WHERE (issuer, subject) = ("
        "  SELECT issuer, subject FROM identities JOIN users u ON u.id = user_id"
        "  WHERE provider = $1 AND issuer = $2 AND admitted_until > now() AND disabled_at IS NULL"
        "    AND checked_at < now() - $3 * interval '1 s'"
        "  ORDER BY checked_at LIMIT 1 FOR NO KEY UPDATE OF identities SKIP LOCKED)"
        " RETURNING user_id, tokens IS NOT NULL, emails IS NOT NULL, subject, coalesce(login, ''),"
        "   array_to_string(emails, E'\\n'), array_to_string(orgs, E'\\n')";
    OWNED(PGresult) claimed =
        sql_query(db, SQL, PG_PARAMS(pg_text(provider), pg_text(issuer), pg_int(every_s)));
    *out = (DueAccount){.stored = {provider, issuer}};
    if (PQntuples(claimed)) {
        PgRow row = {claimed};
        out->user = row_text(&row, db.arena);
        out->has_tokens = pg_next_bool(&row);
        out->has_claims = pg_next_bool(&row);
        out->stored.subject = row_text(&row, db.arena);
        out->stored.login = row_text(&row, db.arena);
        out->stored.emails = strings_split(db.arena, pg_next_bytes(&row), '\n');
        out->stored.orgs = strings_split(db.arena, pg_next_bytes(&row), '\n');
    }
    return claimed != NULL;
}

bool identity_readmit(Db db, const Identity *identity, int64_t until_ms) {
    static const char SQL[] =
        "UPDATE identities SET login = nullif($4, ''), email = nullif($5, ''), emails = $6,"
        "  orgs = $7, admitted_until = $8 WHERE issuer = $1 AND subject = $2 AND provider = $3";
    return sql_run(db, SQL,
                   PG_PARAMS(ACCOUNT_PARAMS(identity), pg_texts(identity->emails, db.arena),
                             pg_texts(identity->orgs, db.arena), pg_time(until_ms)));
}

bool identity_lapse(Db db, const Identity *identity, const char *why) {
    static const char SQL[] =
        "UPDATE identities SET admitted_until = now() WHERE issuer = $1 AND subject = $2"
        " RETURNING audit('identity.lapsed', 'outboard',"
        "   jsonb_build_object('user', user_id, 'why', $6, " ACCOUNT "))";
    return sql_run(db, SQL, PG_PARAMS(ACCOUNT_PARAMS(identity), pg_text(why)));
}

static bool check_unlimited(Db db, const char *user) {
    static const char SQL[] =
        "SELECT 'are a viewer' FROM users WHERE id = $1 AND role = 'viewer'"
        " UNION ALL SELECT 'have a budget' FROM user_budgets WHERE user_id = $1"
        " AND num_nonnulls(steps, tokens, cost_micros, seconds) > 0";
    OWNED(PGresult) limit = sql_query(db, SQL, PG_PARAMS(pg_text(user)));
    if (PQntuples(limit)) {
        return fail(db.err, ERR_FORBIDDEN,
                    "you cannot disconnect an account while you %s, since it could then sign "
                    "in as a new user without that limit; ask an admin",
                    pg_next_text(&(PgRow){limit}));
    }
    return limit != NULL;
}

/* The other account is locked, so that two requests cannot each count on the other's. */
bool identity_disconnect(Db db, const char *user, const char *provider, Strings issuers) {
    static const char SQL[] =
        "WITH other AS (SELECT FROM identities WHERE user_id = $1 AND provider <> $2"
        "   AND issuer = ANY($3) AND admitted_until > now() FOR SHARE),"
        " found AS (SELECT issuer, EXISTS (TABLE other) OR u.id = '" FIRST_ADMIN "'"
        "     OR num_nonnulls(u.access_until, admitted_until) = 0 AS spare"
        "   FROM identities JOIN users u ON u.id = user_id WHERE user_id = $1 AND provider = $2),"
        " gone AS (DELETE FROM identities"
        "   WHERE user_id = $1 AND issuer IN (SELECT issuer FROM found WHERE spare)"
        "   RETURNING audit('identity.disconnected', $1,"
        "     jsonb_build_object('provider', provider, 'issuer', issuer, 'subject', subject))),"
        " forgotten AS (DELETE FROM repo_checks"
        "   WHERE user_id = $1 AND $2 = 'github' AND EXISTS (TABLE gone))"
        " SELECT spare FROM found ORDER BY spare";
    if (!check_unlimited(db, user)) {
        return false;
    }
    OWNED(PGresult) found = sql_query(
        db, SQL, PG_PARAMS(pg_text(user), pg_text(provider), pg_texts(issuers, db.arena)));
    if (!has_row(db, found, ERR_NOT_FOUND, "you have connected no account there")) {
        return false;
    }
    if (!pg_next_bool(&(PgRow){found})) {
        return fail(
            db.err, ERR_CONFLICT,
            "you could not sign in again without this account; first connect another that is "
            "on the allow-list");
    }
    return true;
}

/* An account that has tokens is left to its next check, which asks twice. */
bool identity_note_refusal(Db db, const Identity *identity, const char *address) {
    static const char SQL[] =
        "WITH lapsed AS (UPDATE identities SET admitted_until = now()"
        "   WHERE issuer = $1 AND subject = $2 AND admitted_until > now() AND tokens IS NULL)"
        " SELECT audit('sign_in.refused', 'outboard', jsonb_build_object(" ACCOUNT
        ", 'address', $6))";
    return sql_run(db, SQL, PG_PARAMS(ACCOUNT_PARAMS(identity), pg_text(address)));
}

bool identity_login(Db db, const char *user, const char *provider, const char **login) {
    return sql_text(db, "SELECT login FROM identities WHERE user_id = $1 AND provider = $2",
                    PG_PARAMS(pg_text(user), pg_text(provider)), login);
}

bool identity_co_author(Db db, const Settings *settings, const char *user, const char **out) {
    OWNED(PGresult) found =
        sql_query(db,
                  "SELECT provider = 'github', login, subject, name, email"
                  " FROM identities JOIN users ON id = user_id WHERE user_id = $1"
                  " AND (provider = 'github' OR email IS NOT NULL) ORDER BY 1 DESC, issuer LIMIT 1",
                  PG_PARAMS(pg_text(user)));
    if (PQntuples(found)) {
        PgRow row = {found};
        bool on_github = pg_next_bool(&row);
        const char *login = pg_next_text(&row);
        const char *account = pg_next_text(&row);
        const char *name = pg_next_text(&row);
        *out = on_github ? github_co_author(settings, login, account, db.arena)
                         : co_author_of(name, pg_next_text(&row), db.arena);
    }
    return found != NULL;
}

bool identity_tokens(Db db, const char *user, const char *issuer, Slice *sealed) {
    OWNED(PGresult) found =
        sql_query(db, "SELECT tokens FROM identities WHERE user_id = $1 AND issuer = $2",
                  PG_PARAMS(pg_text(user), pg_text(issuer)));
    *sealed = PQntuples(found) ? row_bytes(&(PgRow){found}, db.arena) : S("");
    return found != NULL;
}

bool identity_keep_tokens(Db db, const char *user, const char *issuer, Slice sealed) {
    return sql_run(db,
                   "UPDATE identities SET tokens = nullif($3, ''), renewed_at = NULL"
                   " WHERE user_id = $1 AND issuer = $2",
                   PG_PARAMS(pg_text(user), pg_text(issuer), pg_bytes(sealed)));
}

bool identity_begin_renewal(Db db, const char *user, Slice sealed, int64_t lease_ms) {
    OWNED(PGresult) taken =
        sql_query(db,
                  "UPDATE identities SET renewed_at = now() WHERE user_id = $1 AND tokens = $2"
                  " AND coalesce(renewed_at < now() - $3 * interval '1 ms', true) RETURNING 1",
                  PG_PARAMS(pg_text(user), pg_bytes(sealed), pg_int(lease_ms)));
    return PQntuples(taken) > 0;
}

bool link_insert(Db db, const char *token, const char *user, int64_t expires_ms, const char *by) {
    static const char SQL[] =
        "WITH cleared AS (DELETE FROM sign_in_links WHERE expires_at < now() AND sha256 <> $1)"
        " INSERT INTO sign_in_links VALUES ($1, $2, $3) ON CONFLICT DO NOTHING"
        " RETURNING audit('sign_in_link.created', $4,"
        "   jsonb_build_object('user', user_id, 'expires_at', api_time(expires_at)))";
    return sql_run(db, SQL,
                   PG_PARAMS(pg_digest(sha256(slice_of(token)), db.arena), pg_text(user),
                             pg_time(expires_ms), pg_text(by)));
}

const char *link_redeem(Db db, Slice token) {
    return row_first(
        db, "DELETE FROM sign_in_links WHERE sha256 = $1 AND expires_at > now() RETURNING user_id",
        PG_PARAMS(pg_digest(sha256(token), db.arena)), ERR_UNAUTHORIZED,
        "this link has been used or has expired; ask for another");
}
