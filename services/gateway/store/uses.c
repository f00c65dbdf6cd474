#include "services/gateway/store/store.h"

#include "proto/session/inputs.h"

bool use_insert(PgPool *database, const char *session, const char *user, const DirectUse *use,
                Error *err) {
    SCOPED(Arena) arena = {0};
    OWNED(PGresult) result =
        pg_query(database,
                 "INSERT INTO inputs (session_id, kind, created_by, body)"
                 " VALUES ($1, '" INPUT_ROW_USE "', $2, $3)",
                 PG_PARAMS(pg_text(session), pg_text(user),
                           pg_bytes(wire_encode_in(&arena, &WIRE_DIRECT_USE, use))),
                 err);
    return result != NULL;
}
