#include "services/cli/passing_key.h"

#include "common/crypto/hash.h"
#include "common/io/fiber.h"
#include "services/cli/terminal.h"
#include "services/shared/secrets/api_key.h"
#include "services/shared/service.h"

bool passing_key_make(PassingKey *key, const Settings *settings, Error *err) {
    key->token = api_key_generate(&key->arena);
    key->database = service_open_database(settings, 1, err);
    return key->database &&
           api_key_register(key->database, key->token, "command line", BY_COMMAND_LINE, err);
}

void passing_key_revoke(PassingKey *key) {
    if (key->database) {
        SCOPED(Shield) shield = fiber_shield();
        Digest digest = sha256(slice_of(key->token));
        Error err;
        OWNED(PGresult) result = pg_query(key->database,
                                          "UPDATE api_keys SET revoked_at = now() WHERE sha256 = $1"
                                          " RETURNING audit('key.revoked', '" BY_COMMAND_LINE "',"
                                          "  jsonb_build_object('key', id, 'user', user_id))",
                                          PG_PARAMS(pg_bytes(digest_slice(&digest))), &err);
        if (!result) {
            complain("this command's key, which is stored nowhere, was not revoked: %s",
                     err.message);
        }
        pg_pool_free(key->database);
    }
    arena_free(&key->arena);
}
