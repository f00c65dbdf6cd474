#include "services/gateway/store/identities.h"

#include "services/gateway/store/users.h"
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

/* An identity's lists, as parameters. */
typedef struct {
    PgArray emails;
    PgArray orgs;
} Lists;

static Lists lists_of(const Identity *identity) {
    Lists lists = {{PG_TEXT}, {PG_TEXT}};
    EACH (email, identity->emails) {
        pg_array_add(&lists.emails, pg_text(*email));
    }
    EACH (org, identity->orgs) {
        pg_array_add(&lists.orgs, pg_text(*org));
    }
    return lists;
}

static void lists_free(Lists *lists) {
    pg_array_free(&lists->emails);
    pg_array_free(&lists->orgs);
}
DEFINE_SCOPED(Lists, lists_free)

bool identity_enter(PgPool *database, const Identity *identity, int64_t admitted_until_ms,
                    Role role, Arena *arena, const char **user, Error *err) {
    static const char SQL[] =
        "WITH known AS (" UPSERT
        "   WHERE EXISTS (SELECT FROM identities WHERE issuer = $1 AND subject = $2)"
        "   OR NOT EXISTS (SELECT FROM user_aliases JOIN users u ON u.id = user_id"
        "     WHERE alias IN (SELECT aliases_of($1, $2, $7)) AND u.disabled_at IS NOT "
        "NULL)" ON_RETURN "   RETURNING user_id),"
        " made AS (INSERT INTO users (id, kind, name, role, access_until)"
        "   SELECT user_id, 'person', $10, $11, now() FROM known WHERE user_id = $6"
        "   RETURNING audit('user.created', id,"
        "     jsonb_build_object('user', id, 'name', name, 'role', role, " ACCOUNT ")))"
        " SELECT user_id FROM known";
    SCOPED(Lists) lists = lists_of(identity);
    OWNED(PGresult) found = pg_query(
        database, SQL,
        PG_PARAMS(ACCOUNT_PARAMS(identity), pg_text(id_make(arena, "usr", random_digest())),
                  pg_array(&lists.emails), pg_array(&lists.orgs), pg_time(admitted_until_ms),
                  pg_text(name_of(identity)), pg_text(role_name(role))),
        err);
    if (PQntuples(found) == 0) {
        return found && fail(err, ERR_FORBIDDEN,
                             "an admin has disabled a user who had this account or address");
    }
    *user = arena_text(arena, pg_next_bytes(&(PgRow){found}));
    return true;
}

bool identity_connect(PgPool *database, const Identity *identity, int64_t admitted_until_ms,
                      const char *user, Error *err) {
    static const char SQL[] = UPSERT
        " WHERE NOT EXISTS (SELECT FROM identities"
        "   WHERE user_id = $6 AND issuer = $1 AND subject <> $2)" ON_RETURN " WHERE i.user_id = $6"
        " RETURNING audit('identity.connected', $6, jsonb_build_object(" ACCOUNT "))";
    SCOPED(Lists) lists = lists_of(identity);
    return row_changed(
        database, SQL,
        PG_PARAMS(ACCOUNT_PARAMS(identity), pg_text(user), pg_array(&lists.emails),
                  pg_array(&lists.orgs), pg_time(admitted_until_ms)),
        ERR_CONFLICT, "that account is another user's, or you have connected a different one", err);
}

static Strings read_lines(PgRow *row, Arena *arena) {
    Strings lines = {0};
    for (Slice rest = pg_next_bytes(row); rest.len;) {
        strings_add(arena, &lines, arena_text(arena, slice_split(&rest, '\n')));
    }
    return lines;
}

bool identity_claim_due(PgPool *database, const char *provider, const char *issuer, int64_t every_s,
                        Arena *arena, DueAccount *out, Error *err) {
    static const char SQL[] =
        "UPDATE identities SET checked_at = now() WHERE (issuer, subject) = ("
        "  SELECT issuer, subject FROM identities JOIN users u ON u.id = user_id"
        "  WHERE provider = $1 AND issuer = $2 AND admitted_until > now() AND disabled_at IS NULL"
        "    AND checked_at < now() - $3 * interval '1 s'"
        "  ORDER BY checked_at LIMIT 1 FOR NO KEY UPDATE OF identities SKIP LOCKED)"
        " RETURNING user_id, tokens IS NOT NULL, emails IS NOT NULL, subject, coalesce(login, ''),"
        "   array_to_string(emails, E'\\n'), array_to_string(orgs, E'\\n')";
    OWNED(PGresult) claimed = pg_query(
        database, SQL, PG_PARAMS(pg_text(provider), pg_text(issuer), pg_int(every_s)), err);
    *out = (DueAccount){.stored = {provider, issuer}};
    if (PQntuples(claimed)) {
        PgRow row = {claimed};
        out->user = arena_text(arena, pg_next_bytes(&row));
        out->has_tokens = pg_next_bool(&row);
        out->has_claims = pg_next_bool(&row);
        out->stored.subject = arena_text(arena, pg_next_bytes(&row));
        out->stored.login = arena_text(arena, pg_next_bytes(&row));
        out->stored.emails = read_lines(&row, arena);
        out->stored.orgs = read_lines(&row, arena);
    }
    return claimed != NULL;
}

bool identity_readmit(PgPool *database, const Identity *identity, int64_t until_ms, Error *err) {
    static const char SQL[] =
        "UPDATE identities SET login = nullif($4, ''), email = nullif($5, ''), emails = $6,"
        "  orgs = $7, admitted_until = $8 WHERE issuer = $1 AND subject = $2 AND provider = $3";
    SCOPED(Lists) lists = lists_of(identity);
    OWNED(PGresult) result = pg_query(database, SQL,
                                      PG_PARAMS(ACCOUNT_PARAMS(identity), pg_array(&lists.emails),
                                                pg_array(&lists.orgs), pg_time(until_ms)),
                                      err);
    return result != NULL;
}

bool identity_lapse(PgPool *database, const Identity *identity, const char *why, Error *err) {
    static const char SQL[] =
        "UPDATE identities SET admitted_until = now() WHERE issuer = $1 AND subject = $2"
        " RETURNING audit('identity.lapsed', 'outboard',"
        "   jsonb_build_object('user', user_id, 'why', $6, " ACCOUNT "))";
    OWNED(PGresult) result =
        pg_query(database, SQL, PG_PARAMS(ACCOUNT_PARAMS(identity), pg_text(why)), err);
    return result != NULL;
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

/* The other account is locked, so that two requests cannot each count on the other's. */
bool identity_disconnect(PgPool *database, const char *user, const char *provider, Strings issuers,
                         Error *err) {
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
    if (!check_unlimited(database, user, err)) {
        return false;
    }
    SCOPED(PgArray) usable = {PG_TEXT};
    EACH (issuer, issuers) {
        pg_array_add(&usable, pg_text(*issuer));
    }
    OWNED(PGresult) found = pg_query(
        database, SQL, PG_PARAMS(pg_text(user), pg_text(provider), pg_array(&usable)), err);
    if (PQntuples(found) == 0) {
        return found && fail(err, ERR_NOT_FOUND, "you have connected no account there");
    }
    return pg_next_bool(&(PgRow){found}) ||
           fail(err, ERR_CONFLICT,
                "you could not sign in again without this account; first connect another that is "
                "on the allow-list");
}

/* An account that has tokens is left to its next check, which asks twice. */
bool identity_note_refusal(PgPool *database, const Identity *identity, const char *address,
                           Error *err) {
    static const char SQL[] =
        "WITH lapsed AS (UPDATE identities SET admitted_until = now()"
        "   WHERE issuer = $1 AND subject = $2 AND admitted_until > now() AND tokens IS NULL)"
        " SELECT audit('sign_in.refused', 'outboard', jsonb_build_object(" ACCOUNT
        ", 'address', $6))";
    OWNED(PGresult) result =
        pg_query(database, SQL, PG_PARAMS(ACCOUNT_PARAMS(identity), pg_text(address)), err);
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
