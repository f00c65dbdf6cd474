#include "services/gateway/store/secrets.h"

#define SCOPES_MAX "1000"

/*
 * Follows a `changed`, with the session of the scope, if any, in $3. A session that is at work
 * reads its secrets again when it is woken, and the run passes them to its sandbox.
 */
#define THEN_TELL_SESSIONS                                                           \
    ", busy AS ("                                                                    \
    "  SELECT session_id FROM berths UNION"                                          \
    "  SELECT session_id FROM runs WHERE finished_at IS NULL AND status = 'running'" \
    "), made AS ("                                                                   \
    "  INSERT INTO runs (session_id, id, workflow, input)"                           \
    "  SELECT session_id, 'run_' || left(md5(gen_random_uuid()::text), 20),"         \
    "    '" WORKFLOW_CONFIGURE "', '' FROM busy"                                     \
    "  WHERE coalesce(session_id = $3, true) AND EXISTS (SELECT FROM changed)"       \
    "  RETURNING session_id, id"                                                     \
    "), asked AS ("                                                                  \
    "  INSERT INTO inputs (session_id, kind, run_id, created_by)"                    \
    "  SELECT session_id, '" INPUT_ROW_QUEUED "', id, $2 FROM made"                  \
    ") SELECT session_id FROM made UNION ALL SELECT NULL FROM changed"

static const char PUT[] =
    "WITH changed AS ("
    "  INSERT INTO secrets (scope, updated_by, session_id, name, sealed)"
    "  SELECT $1, $2, $3, n.* FROM unnest($4, $5) AS n (name) ORDER BY name"
    "  ON CONFLICT (scope, name) DO UPDATE"
    "  SET sealed = excluded.sealed, updated_by = $2, updated_at = now()"
    "  RETURNING audit('secret.set', $2, jsonb_build_object('scope', scope, 'name', name,"
    "                  'delivery', $6::text, 'hosts', $7::text[])))" THEN_TELL_SESSIONS;

static const char DELETE[] = "WITH changed AS ("
                             "  DELETE FROM secrets WHERE scope = $1 AND name = $4"
                             "  RETURNING audit('secret.deleted', $2, jsonb_build_object('scope', "
                             "scope, 'name', name)))" THEN_TELL_SESSIONS;

static PgValue session_of(const VaultChange *change) {
    Slice scope = slice_of(change->scope);
    return pg_text(slice_take_prefix(&scope, S(SCOPE_SESSION)) ? scope.data : NULL);
}

static void wake_sessions(const VaultChange *change, const PGresult *result) {
    for (int i = 0; i < PQntuples(result) && !PQgetisnull(result, i, 0); i++) {
        queue_wake(change->queue, pg_next_text(&(PgRow){result, i}));
    }
}

bool secrets_put(const VaultChange *change, Secrets secrets, Error *err) {
    SCOPED(Arena) arena = {0};
    SCOPED(PgArray) names = {PG_TEXT};
    SCOPED(PgArray) sealed = {PG_BYTES};
    SCOPED(PgArray) hosts = {PG_TEXT};
    if (secrets.count == 0) {
        return true;
    }
    EACH (secret, secrets) {
        pg_array_add(&names, pg_text(secret->name));
        pg_array_add(&sealed, pg_bytes(secret_seal(secret, change->scope, change->keys, &arena)));
    }
    EACH (host, secrets.items[0].hosts) {
        pg_array_add(&hosts, pg_text(*host));
    }
    OWNED(PGresult) result =
        pg_query(change->database, PUT,
                 PG_PARAMS(pg_text(change->scope), pg_text(change->user), session_of(change),
                           pg_array(&names), pg_array(&sealed), pg_text(secrets.items[0].delivery),
                           pg_array(&hosts)),
                 err);
    wake_sessions(change, result);
    return result != NULL;
}

bool secret_delete(const VaultChange *change, const char *name, Error *err) {
    OWNED(PGresult) result = pg_query(
        change->database, DELETE,
        PG_PARAMS(pg_text(change->scope), pg_text(change->user), session_of(change), pg_text(name)),
        err);
    wake_sessions(change, result);
    return result && (PQntuples(result) ||
                      fail(err, ERR_NOT_FOUND, "there is no secret %s in %s", name, change->scope));
}

bool secret_scopes_select(PgPool *database, Arena *arena, Strings *out, Error *err) {
    OWNED(PGresult) result =
        pg_query(database,
                 "SELECT DISTINCT scope FROM secrets WHERE scope < '" SCOPE_SESSION
                 "' ORDER BY scope LIMIT " SCOPES_MAX,
                 PG_NO_PARAMS, err);
    for (int i = 0; i < PQntuples(result); i++) {
        strings_add(arena, out, arena_text(arena, pg_next_bytes(&(PgRow){result, i})));
    }
    return result != NULL;
}
