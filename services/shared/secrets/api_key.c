#include "services/shared/secrets/api_key.h"

#include "common/crypto/hash.h"

const char *api_key_generate(Arena *arena) {
    return arena_printf(arena, "obk_%s", random_hex(arena));
}

bool api_key_register(PgPool *database, const char *key, const char *name, const char *by,
                      Error *err) {
    SCOPED(Arena) arena = {0};
    Digest digest = sha256(slice_of(key));
    OWNED(PGresult) result = pg_query(
        database,
        "WITH made AS (INSERT INTO api_keys (id, user_id, name, sha256) VALUES ($1, $1, $2, $3)"
        "  ON CONFLICT DO NOTHING RETURNING id)"
        " INSERT INTO users (id, kind, name, role) SELECT id, 'key', $2, 'admin' FROM made"
        " RETURNING CASE WHEN $4 IS NOT NULL THEN audit('key.created', $4,"
        "   jsonb_build_object('key', id, 'name', name, 'user', id, 'role', role)) END",
        PG_PARAMS(pg_text(id_make(&arena, "key", random_digest())), pg_text(name),
                  pg_bytes(digest_slice(&digest)), pg_text(by)),
        err);
    return result != NULL;
}
