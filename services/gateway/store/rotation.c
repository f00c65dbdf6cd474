#include "services/gateway/store/rotation.h"

#include "services/shared/mcp/server.h"
#include "services/shared/secrets/vault.h"

/* A sealed column. A row is known by its context, which is unique. */
typedef struct {
    const char *select; /* some that do not begin with $1, after the context $2 */
    const char *update; /* the row at $1 to $3, if it is still $2 */
} Column;

#define COLUMN(table, column, context)                                                      \
    {                                                                                       \
        "SELECT (" context ") COLLATE \"C\" AS context, ctid::text, " column " FROM " table \
        " WHERE substr(" column ", 1, length($1)) <> $1"                                    \
        " AND (" context ") COLLATE \"C\" > $2 ORDER BY context LIMIT 1000",                \
            "UPDATE " table " SET " column " = $3 WHERE ctid = $1::tid AND " column         \
            " = $2 RETURNING 1"                                                             \
    }

static const Column COLUMNS[] = {
    COLUMN("secrets", "sealed", SECRET_CONTEXT_SQL),
    COLUMN("retired_secrets", "sealed", RETIRED_CONTEXT_SQL),
    COLUMN("mcp_servers", "sealed", MCP_CONTEXT_SQL),
    COLUMN("identities", "tokens", "provider || ' tokens ' || user_id"),
};

/* Sets `last` to the context of the last row, or empties it if there was none. */
static bool rotate_some(PgPool *database, const Column *column, Keys keys, Buf *last,
                        Rotation *rotation, Error *err) {
    SCOPED(Arena) arena = {0};
    const Digest *key = &keys.items[0];
    OWNED(PGresult) rows =
        pg_query(database, column->select,
                 PG_PARAMS(pg_bytes(seal_key_mark(&arena, key)), pg_text(buf_text(last))), err);
    buf_clear(last);
    for (int i = 0; i < PQntuples(rows); i++) {
        PgRow row = {rows, i};
        const char *context = pg_next_text(&row);
        const char *place = pg_next_text(&row);
        Slice old = pg_next_bytes(&row);
        Slice plain;
        buf_set(last, slice_of(context));
        if (!unseal(&arena, keys, context, old, &plain, IGNORE_ERROR)) {
            rotation->unreadable++;
            continue;
        }
        OWNED(PGresult) updated = pg_query(
            database, column->update,
            PG_PARAMS(pg_text(place), pg_bytes(old), pg_bytes(seal(&arena, key, context, plain))),
            err);
        if (!updated) {
            return false;
        }
        rotation->resealed += PQntuples(updated);
    }
    return rows != NULL;
}

bool rotate_keys(PgPool *database, Keys keys, const char *user, Rotation *out, Error *err) {
    *out = (Rotation){0};
    for (size_t i = 0; i < COUNT_OF(COLUMNS); i++) {
        SCOPED(Buf) last = {0};
        do {
            if (!rotate_some(database, &COLUMNS[i], keys, &last, out, err)) {
                return false;
            }
        } while (last.len);
    }
    OWNED(PGresult) audited = pg_query(
        database,
        "SELECT audit('keys.rotated', $1, jsonb_build_object('resealed', $2, 'unreadable', $3))",
        PG_PARAMS(pg_text(user), pg_int(out->resealed), pg_int(out->unreadable)), err);
    return audited != NULL;
}
