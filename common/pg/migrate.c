#include "common/pg/migrate.h"

#include "common/crypto/hash.h"

#define MIGRATION_MS (30 * MINUTE_MS)

/* The lock ends with the connection. Its number is "outboard" in ASCII. */
static const char LOCK[] = "SELECT pg_advisory_lock(x'6f7574626f617264'::bigint); RESET ALL;"
                           "SET client_min_messages = error;"
                           "CREATE TABLE IF NOT EXISTS migrations (name text PRIMARY KEY,"
                           " sha256 text NOT NULL, applied_at timestamptz NOT NULL DEFAULT now())";

static bool apply(PgPool *pool, const Asset *migration, size_t *applied, Error *err) {
    SCOPED(Arena) arena = {0};
    const char *checksum = sha256_hex(migration->content, &arena);
    OWNED(PGresult) known = pg_query(pool, "SELECT sha256 FROM migrations WHERE name = $1",
                                     PG_PARAMS(pg_text(migration->name)), err);
    if (!known) {
        return false;
    }
    if (PQntuples(known)) {
        return text_equal(pg_next_text(&(PgRow){.result = known}), checksum) ||
               fail(err, ERR_INVALID, "the database was set up with other content under this name");
    }
    /* Both values are our own, and plain words. */
    const char *script = arena_printf(&arena, "INSERT INTO migrations VALUES ('%s', '%s');\n%s",
                                      migration->name, checksum, migration->content.data);
    ++*applied;
    return pg_script(pool, script, deadline_in(MIGRATION_MS), err);
}

bool pg_migrate(const char *url, const Assets *migrations, size_t *applied, Error *err) {
    OWNED(PgPool) pool = pg_pool_new(url, 1, err);
    if (!pool || !pg_script(pool, LOCK, deadline_in(MIGRATION_MS), err)) {
        return false;
    }
    size_t count = 0;
    for (size_t i = 0; i < migrations->count; i++) {
        if (!apply(pool, &migrations->items[i], &count, err)) {
            return error_wrap(err, "migration %s", migrations->items[i].name);
        }
    }
    if (applied) {
        *applied = count;
    }
    return true;
}
