#include "services/gateway/auth/access.h"

#define STANDING(session)                                                                    \
    "SELECT session_id, access FROM standings WHERE user_id = $2 AND session_id = (" session \
    ") ORDER BY access = 'own' DESC"

bool access_authenticate(Call *call) {
    Slice key = slice_of(http_header(&call->http->message.headers, "Authorization"));
    if (!slice_is_any_case(slice_split(&key, ' '), "Bearer")) {
        return fail(&call->err, ERR_UNAUTHORIZED, "send an API key as `Authorization: Bearer KEY`");
    }
    return caller_by_token(call->gateway->database, slice_trim(key), false, call->arena,
                           &call->caller, &call->err) &&
           (call->caller.user ||
            fail(&call->err, ERR_UNAUTHORIZED, "the API key is unknown, expired or revoked"));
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

static bool allow(Call *call, Permission needed, const char *standing) {
    return caller_may(&call->caller, needed, standing) ||
           fail(&call->err, ERR_FORBIDDEN, "%s", why_not(&call->caller, needed));
}

bool access_check(Call *call, Permission needed) {
    return allow(call, needed, "");
}

/* `name` is in the words that the store has for a thing that does not exist. */
static bool check_standing(Call *call, const char *sql, const char *id, const char *name,
                           Permission needed) {
    if (call->caller.role == ROLE_ADMIN) {
        return allow(call, needed, "");
    }
    OWNED(PGresult) found =
        pg_query(call->gateway->database, sql, PG_PARAMS(pg_text(id), pg_text(call->caller.user)),
                 &call->err);
    if (PQntuples(found) == 0) {
        return found && fail(&call->err, ERR_NOT_FOUND, "there is no %s", name);
    }
    return allow(call, needed, pg_next_text(&(PgRow){found, 0, 1}));
}

bool access_session(Call *call, const char *session, Permission needed) {
    const char *name = arena_printf(call->arena, "session %s", session);
    return check_standing(call, STANDING("$1"), session, name, needed);
}

bool access_run(Call *call, const char *run, Permission needed) {
    const char *name = arena_printf(call->arena, "run %s", run);
    return check_standing(call, STANDING("SELECT session_id FROM runs WHERE id = $1"), run, name,
                          needed);
}

bool access_snapshot(Call *call, const char *snapshot, Permission needed) {
    const char *name = arena_printf(call->arena, "snapshot %s, or it has expired", snapshot);
    return check_standing(call, STANDING("SELECT session_id FROM snapshots WHERE id = $1"),
                          snapshot, name, needed);
}
