#include "services/cli/stack/admin_key.h"

#include "common/base/config.h"
#include "common/crypto/hash.h"
#include "common/io/file.h"
#include "services/shared/secrets/api_key.h"

/* The new key goes to the old one's user, who owns its sessions, if that is still an admin. */
static bool register_successor(PgPool *database, Digest old, const char *key, Error *err) {
    static const char SQL[] =
        "INSERT INTO api_keys (id, user_id, name, sha256)"
        " SELECT $1, u.id, 'admin', $2 FROM api_keys k JOIN active_users u ON u.id = k.user_id"
        "   WHERE k.sha256 = $3 AND u.role = 'admin'"
        " RETURNING audit('key.created', '" BY_COMMAND_LINE "',"
        "   jsonb_build_object('key', id, 'name', name, 'user', user_id))";
    SCOPED(Arena) arena = {0};
    Digest digest = sha256(slice_of(key));
    OWNED(PGresult) made =
        pg_query(database, SQL,
                 PG_PARAMS(pg_text(id_make(&arena, "key", random_digest())),
                           pg_bytes(digest_slice(&digest)), pg_bytes(digest_slice(&old))),
                 err);
    if (!made) {
        return false;
    }
    return PQntuples(made) || api_key_register(database, key, "admin", BY_COMMAND_LINE, err);
}

const char *admin_key_renew(PgPool *database, const char *data_dir, Arena *arena, Error *err) {
    const char *path = path_join(arena, data_dir, "secrets/admin-key");
    SCOPED(Buf) stored = {.limit = KIB};
    if (!file_read(path, &stored, err)) {
        return NULL;
    }
    Slice old = config_clean(buf_slice(&stored));
    Digest digest = sha256(old);
    OWNED(PGresult) in_force =
        pg_query(database, "SELECT FROM callers WHERE sha256 = $1 AND role = 'admin'",
                 PG_PARAMS(pg_bytes(digest_slice(&digest))), err);
    if (!in_force) {
        return NULL;
    }
    if (PQntuples(in_force)) {
        return arena_text(arena, old);
    }
    const char *key = api_key_generate(arena);
    bool replaced = register_successor(database, digest, key, err) &&
                    file_replace(path, slice_of(key), 0600, FILE_SURVIVES_POWER_LOSS, err);
    return replaced ? key : NULL;
}
