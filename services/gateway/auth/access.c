#include "services/gateway/auth/access.h"

#include "services/gateway/auth/repos.h"
#include "services/gateway/http/browser.h"
#include "services/gateway/store/grants.h"
#include "services/gateway/store/identities.h"
#include "services/shared/repo.h"

/* Of two standings the stronger, "own", sorts first. */
#define MEMBERSHIP(session)                                                                  \
    "SELECT session_id, access FROM standings WHERE user_id = $2 AND session_id = (" session \
    ") ORDER BY access"

static bool take_turn(Call *call, RateLimiter *limiter, Slice name, int64_t per_minute) {
    int64_t wait_ms = limiter_take(limiter, name, per_minute, clock_monotonic_ms());
    if (wait_ms) {
        fail(&call->err, ERR_RATE_LIMITED, "too many requests; the limit is %d a minute",
             (int)per_minute);
        call->err.retry_after_ms = wait_ms;
    }
    return wait_ms == 0;
}

bool rate_limit_stranger(Call *call) {
    Gateway *gateway = call->gateway;
    Slice network = site_network(site_client(&gateway->site, call->http), call->arena);
    return take_turn(call, gateway->strangers, network, gateway->settings->stranger_rate_limit);
}

bool rate_limit_costly(Call *call, const char *what, int64_t per_minute) {
    Slice name = slice_of(arena_printf(call->arena, "%s %s", what, call->caller.user));
    return take_turn(call, call->gateway->users, name, per_minute);
}

static bool refuse_unknown(Call *call, Slice token, bool by_key) {
    if (by_key && key_has_lapsed(call->gateway->database, token)) {
        return fail(&call->err, ERR_UNAUTHORIZED,
                    "this key's user must sign in again at %s; the key then works as before",
                    call->gateway->site.url);
    }
    return fail(&call->err, ERR_UNAUTHORIZED, "%s",
                by_key      ? "the API key is unknown, expired or revoked"
                : token.len ? "this sign-in has ended; sign in again"
                            : "send an API key as `Authorization: Bearer KEY`, or sign in");
}

bool access_authenticate(Call *call) {
    Gateway *gateway = call->gateway;
    const HttpMessage *message = &call->http->message;
    Slice key = slice_of(http_header(&message->headers, "Authorization"));
    bool by_key = slice_is_any_case(slice_split(&key, ' '), "Bearer");
    Slice token = by_key ? slice_trim(key) : cookie_get(call->http, &gateway->site, SESSION_COOKIE);
    SCOPED(HttpHold) hold = http_hold(call->http);
    if (token.len && !caller_by_token(gateway->database, token, !by_key, call->arena, &call->caller,
                                      &call->err)) {
        return false;
    }
    if (!call->caller.user) {
        return rate_limit_stranger(call) && refuse_unknown(call, token, by_key);
    }
    if (!by_key && !request_is_own(message, gateway->site.origin)) {
        return fail(&call->err, ERR_CROSS_ORIGIN, "a cookie counts only with `Origin: %s`",
                    gateway->site.origin);
    }
    const Settings *settings = gateway->settings;
    return take_turn(call, gateway->users, slice_of(call->caller.user),
                     call->caller.role == ROLE_ADMIN ? settings->admin_rate_limit
                                                     : settings->rate_limit);
}

bool access_renew(Call *call) {
    const char *key = call->caller.key;
    call->caller = (Caller){0};
    return caller_by_key(call->gateway->database, key, call->arena, &call->caller, &call->err) &&
           (call->caller.user ||
            fail(&call->err, ERR_UNAUTHORIZED, "the key or sign-in has ended"));
}

static const char *why_not(const Caller *caller, Permission needed) {
    if (needed == ADMINS) {
        return "only an admin may do this, and with a key only if it has the scope `admin`";
    }
    if (caller->role == ROLE_VIEWER) {
        return "a viewer may only watch sessions";
    }
    if (needed == MAY_OWN) {
        return "only the session's owner may do this";
    }
    return caller->writes ? "this session is shared with you for viewing only"
                          : "this key lacks the scope `write`";
}

static bool allow(Call *call, Permission needed, const char *membership) {
    return caller_may(&call->caller, needed, membership) ||
           fail(&call->err, ERR_FORBIDDEN, "%s", why_not(&call->caller, needed));
}

bool access_check(Call *call, Permission needed) {
    return allow(call, needed, "");
}

/* Whether whoever uses the session needs no access to it. */
static bool is_exempt(const SessionState *session, const Checkout *checkout) {
    if (checkout->submodule) {
        return !checkout->present || text_equal(checkout->access, CHECKOUT_PUBLIC);
    }
    return text_empty(checkout->repo) && session->checkouts.count > 1;
}

static bool key_covers(const Caller *caller, const SessionState *session) {
    bool covered = true;
    EACH (checkout, session->checkouts) {
        bool listed = caller->repos.count == 0 || is_exempt(session, checkout);
        EACH (pattern, caller->repos) {
            listed |= repo_pattern_matches(*pattern, checkout->repo);
        }
        covered &= listed;
    }
    return covered;
}

bool access_repos(Call *call, const SessionState *session) {
    if (call->caller.role == ROLE_ADMIN) {
        return true;
    }
    if (!key_covers(&call->caller, session)) {
        return fail(&call->err, ERR_REPO_DENIED, "this key is limited to other repositories");
    }
    EACH (checkout, session->checkouts) {
        bool pushes = session_pushes(session) && !text_equal(checkout->access, CHECKOUT_READ);
        if (!text_empty(checkout->repo) && !repo_is_uploaded(checkout->repo) &&
            !is_exempt(session, checkout) && !repo_accessible(call, checkout->repo, pushes)) {
            return false;
        }
    }
    return true;
}

static void add_covered(Strings *out, Strings patterns, Strings by, Arena *arena) {
    EACH (pattern, patterns) {
        EACH (wider, by) {
            if (repo_pattern_matches(*wider, *pattern)) {
                strings_add(arena, out, *pattern);
                break;
            }
        }
    }
}

bool access_record_repos(Call *call, SessionState *session) {
    const Caller *caller = &call->caller;
    PgPool *database = call->gateway->database;
    Strings held = {0};
    if (!grants_held(database, caller->user, "", session_pushes(session), 0, call->arena, &held,
                     &call->err)) {
        return false;
    }
    if (caller->repos.count) {
        add_covered(&session->repo_patterns, held, caller->repos, call->arena);
        add_covered(&session->repo_patterns, caller->repos, held, call->arena);
        return true;
    }
    session->repo_patterns = held;
    return identity_login(database, caller->user, PROVIDER_GITHUB, call->arena,
                          &session->forge_login, &call->err);
}

bool access_record_common_repos(Call *call, const char *owner, SessionState *session) {
    session->repo_patterns = (Strings){0};
    session->forge_login = "";
    if (text_equal(call->caller.user, owner)) {
        return access_record_repos(call, session);
    }
    SessionState own = *session;
    SessionState owners = *session;
    Call as_owner = {call->gateway, .arena = call->arena, .caller = {owner}};
    if (!access_record_repos(call, &own)) {
        return false;
    }
    if (!access_record_repos(&as_owner, &owners)) {
        call->err = as_owner.err;
        return false;
    }
    add_covered(&session->repo_patterns, own.repo_patterns, owners.repo_patterns, call->arena);
    add_covered(&session->repo_patterns, owners.repo_patterns, own.repo_patterns, call->arena);
    /* The forge is asked about one account, which will do if the other reaches everything. */
    session->forge_login = strings_have(own.repo_patterns, "*")      ? owners.forge_login
                           : strings_have(owners.repo_patterns, "*") ? own.forge_login
                                                                     : "";
    return true;
}

/* `name` is in the words that the store has for a thing that does not exist. */
static bool check_membership(Call *call, const char *sql, const char *id, const char *name,
                             Permission needed) {
    const Caller *caller = &call->caller;
    PgPool *database = call->gateway->database;
    if (caller->role == ROLE_ADMIN) {
        return allow(call, needed, "");
    }
    OWNED(PGresult) found =
        pg_query(database, sql, PG_PARAMS(pg_text(id), pg_text(caller->user)), &call->err);
    if (PQntuples(found) == 0) {
        return found && fail(&call->err, ERR_NOT_FOUND, "there is no %s", name);
    }
    PgRow row = {found};
    const char *session_id = pg_next_text(&row);
    const char *membership = pg_next_text(&row);
    if (needed != MAY_PROMPT && caller->repos.count == 0) {
        return allow(call, needed, membership);
    }
    StoredSession session;
    if (!session_select(database, session_id, call->arena, &session, &call->err)) {
        return false;
    }
    if (!key_covers(caller, session.state)) {
        return fail(&call->err, ERR_NOT_FOUND, "there is no %s", name);
    }
    return allow(call, needed, membership) &&
           (needed != MAY_PROMPT || access_repos(call, session.state));
}

bool access_session(Call *call, const char *session, Permission needed) {
    const char *name = arena_printf(call->arena, "session %s", session);
    return check_membership(call, MEMBERSHIP("$1"), session, name, needed);
}

bool access_run(Call *call, const char *run, Permission needed) {
    const char *name = arena_printf(call->arena, "run %s", run);
    return check_membership(call, MEMBERSHIP("SELECT session_id FROM runs WHERE id = $1"), run,
                            name, needed);
}

bool access_snapshot(Call *call, const char *snapshot, Permission needed) {
    const char *name = arena_printf(call->arena, "snapshot %s, or it has expired", snapshot);
    return check_membership(call, MEMBERSHIP("SELECT session_id FROM snapshots WHERE id = $1"),
                            snapshot, name, needed);
}

bool access_lists(Call *call, const char *session) {
    return call->caller.repos.count == 0 || access_session(call, session, MAY_VIEW);
}

AccessClaim access_claim(const Call *call, Permission needed) {
    return (AccessClaim){call->id, call->caller.key, call->caller.user, needed};
}
