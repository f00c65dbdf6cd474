/* The usual ways of running a statement and reading its rows. */
#pragma once

#include "common/base/arena.h"
#include "common/pg/pool.h"

/* What takes this copies its results to `arena`, and fails into `err`. */
typedef struct {
    PgPool *pool;
    Arena *arena;
    Error *err;
} Db;

static inline Db db_of(PgPool *pool, Arena *arena, Error *err) {
    return (Db){pool, arena, err};
}

/* Visits each row of a result, which may be NULL. */
#define ROW_EACH(each, rows) \
    for (PgRow each = {(rows)}; each.row < PQntuples(each.result); each.row++, each.column = 0)

/* These copy a row's next column. */
const char *row_text(PgRow *row, Arena *arena);
Slice row_bytes(PgRow *row, Arena *arena);

/* Returns an array parameter. */
PgValue pg_texts(Strings texts, Arena *arena);

/* Fails with `code` if there is no row. A NULL result has failed already, and its error is kept. */
bool has_row(Db db, const PGresult *result, const char *code, const char *format, ...)
    PRINTF_LIKE(4, 5);

/* Returns NULL on failure. */
PGresult *sql_query(Db db, const char *sql, PgParams params);
/* Runs a statement whose rows are not needed. */
bool sql_run(Db db, const char *sql, PgParams params);
/* Sets `*any` to whether the statement gives a row. */
bool sql_any(Db db, const char *sql, PgParams params, bool *any);
/* Sets `*out` to the first row's text, and leaves it alone if there is no row. */
bool sql_text(Db db, const char *sql, PgParams params, const char **out);
/* Appends every row's text. */
bool sql_texts(Db db, const char *sql, PgParams params, Strings *out);
