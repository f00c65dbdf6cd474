#include "proto/api_key.h"

#include "common/crypto/hash.h"

const char *api_key_generate(Arena *arena) {
    Digest secret = random_digest();
    return arena_printf(arena, "obk_%s", digest_hex(&secret, arena));
}

bool api_key_register(PgPool *database, const char *key, const char *name, Error *err) {
    SCOPED(Arena) arena = {0};
    Digest digest = sha256(slice_of(key));
    OWNED(PGresult) result = pg_query(
        database,
        "INSERT INTO api_keys (id, name, sha256) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
        PG_PARAMS(pg_text(id_make(&arena, "key", random_digest())), pg_text(name),
                  pg_bytes(digest_slice(&digest))),
        err);
    return result != NULL;
}

bool api_key_find(PgPool *database, Slice key, Arena *arena, const char **id, Error *err) {
    Digest digest = sha256(key);
    OWNED(PGresult) result =
        pg_query(database, "SELECT id FROM api_keys WHERE sha256 = $1 AND revoked_at IS NULL",
                 PG_PARAMS(pg_bytes(digest_slice(&digest))), err);
    if (result) {
        *id = PQntuples(result) ? arena_text(arena, pg_next_bytes(&(PgRow){result})) : NULL;
    }
    return result != NULL;
}

bool api_key_in_force(PgPool *database, const char *id, bool *out, Error *err) {
    OWNED(PGresult) result =
        pg_query(database, "SELECT 1 FROM api_keys WHERE id = $1 AND revoked_at IS NULL",
                 PG_PARAMS(pg_text(id)), err);
    *out = PQntuples(result) > 0;
    return result != NULL;
}
