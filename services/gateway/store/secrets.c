#include "services/gateway/store/secrets.h"

#include "common/crypto/hash.h"
#include "services/gateway/store/configure.h"

#define SCOPES_MAX "1000"
#define RETIRED_MAX "500" /* in a scope */

static const char PUT[] =
    "WITH changed AS ("
    "  INSERT INTO secrets (scope, updated_by, session_id, name, sealed)"
    "  SELECT $1, $2, $3, n.* FROM unnest($4, $5) AS n (name) ORDER BY name"
    "  ON CONFLICT (scope, name) DO UPDATE"
    "  SET sealed = excluded.sealed, updated_by = $2, updated_at = now()"
    "  RETURNING audit('secret.set', $2, jsonb_build_object('scope', scope, 'name', name) ||"
    "                  ($6::jsonb -> name)))" THEN_TELL_SESSIONS;

static const char RETIRE[] =
    "WITH added AS ("
    "  INSERT INTO retired_secrets (scope, session_id, id, sealed)"
    "  SELECT $1, $2, n.* FROM unnest($3, $4) AS n ON CONFLICT (id) DO UPDATE SET retired_at = "
    "now()"
    ") DELETE FROM retired_secrets WHERE id <> ALL($3) AND id IN ("
    "  SELECT id FROM retired_secrets WHERE scope = $1 ORDER BY retired_at DESC OFFSET " RETIRED_MAX
    ")";

static const char DELETE[] = "WITH changed AS ("
                             "  DELETE FROM secrets WHERE scope = $1 AND name = $4"
                             "  RETURNING audit('secret.deleted', $2, jsonb_build_object('scope', "
                             "scope, 'name', name)))" THEN_TELL_SESSIONS;

static PgValue session_of(const VaultChange *change) {
    Slice scope = slice_of(change->scope);
    return pg_text(slice_take_prefix(&scope, S(SCOPE_SESSION)) ? scope.data : NULL);
}

bool secrets_retire(const VaultChange *change, Secrets secrets, Error *err) {
    SCOPED(Arena) arena = {0};
    SCOPED(PgArray) ids = {PG_TEXT};
    SCOPED(PgArray) sealed = {PG_BYTES};
    if (secrets.count == 0) {
        return true;
    }
    EACH (secret, secrets) {
        /* The salt is sealed, so the id tells nothing of the value. */
        Digest key = sha256(secret->salt);
        const char *id = id_make(&arena, "old", hmac_sha256(&key, secret->value));
        pg_array_add(&ids, pg_text(id));
        pg_array_add(&sealed, pg_bytes(secret_seal_retired(secret, id, change->scope, change->keys,
                                                           &arena)));
    }
    OWNED(PGresult) result = pg_query(
        change->database, RETIRE,
        PG_PARAMS(pg_text(change->scope), session_of(change), pg_array(&ids), pg_array(&sealed)),
        err);
    return result != NULL;
}

static json_t *audited_rules(const Secret *secret) {
    json_t *hosts = json_array();
    EACH (host, secret->hosts) {
        json_array_append_new(hosts, json_string(*host));
    }
    return json_pack("{ss so sb}", "delivery", secret->delivery, "hosts", hosts, "sensitive",
                     !secret->public);
}

bool secrets_put(const VaultChange *change, Secrets secrets, Error *err) {
    SCOPED(Arena) arena = {0};
    SCOPED(PgArray) names = {PG_TEXT};
    SCOPED(PgArray) sealed = {PG_BYTES};
    OWNED(json_t) rules = json_object();
    if (secrets.count == 0) {
        return true;
    }
    EACH (secret, secrets) {
        pg_array_add(&names, pg_text(secret->name));
        pg_array_add(&sealed, pg_bytes(secret_seal(secret, change->scope, change->keys, &arena)));
        json_object_set_new(rules, secret->name, audited_rules(secret));
    }
    OWNED(PGresult) result = pg_query(
        change->database, PUT,
        PG_PARAMS(pg_text(change->scope), pg_text(change->user), session_of(change),
                  pg_array(&names), pg_array(&sealed), pg_text(json_dump_in(&arena, rules).data)),
        err);
    wake_told_sessions(change->queue, result);
    return result != NULL;
}

bool secret_delete(const VaultChange *change, const char *name, Error *err) {
    OWNED(PGresult) result = pg_query(
        change->database, DELETE,
        PG_PARAMS(pg_text(change->scope), pg_text(change->user), session_of(change), pg_text(name)),
        err);
    wake_told_sessions(change->queue, result);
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
