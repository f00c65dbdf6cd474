#include "common/pg/rows.h"

#include <stdarg.h>
#include <stdio.h>

const char *row_text(PgRow *row, Arena *arena) {
    return row_bytes(row, arena).data;
}

Slice row_bytes(PgRow *row, Arena *arena) {
    return arena_copy(arena, pg_next_bytes(row));
}

PgValue pg_texts(Strings texts, Arena *arena) {
    SCOPED(PgArray) array = {PG_TEXT};
    EACH (text, texts) {
        pg_array_add(&array, pg_text(*text));
    }
    PgValue value = pg_array(&array);
    value.bytes = arena_copy(arena, value.bytes);
    return value;
}

bool has_row(Db db, const PGresult *result, const char *code, const char *format, ...) {
    if (result && PQntuples(result) == 0) {
        char message[ERROR_MESSAGE_BYTES];
        va_list args;
        va_start(args, format);
        vsnprintf(message, sizeof message, format, args);
        va_end(args);
        fail(db.err, code, "%s", message);
    }
    return PQntuples(result) > 0;
}

PGresult *sql_query(Db db, const char *sql, PgParams params) {
    return pg_query(db.pool, sql, params, db.err);
}

bool sql_run(Db db, const char *sql, PgParams params) {
    return sql_any(db, sql, params, &(bool){false});
}

bool sql_any(Db db, const char *sql, PgParams params, bool *any) {
    OWNED(PGresult) result = sql_query(db, sql, params);
    *any = PQntuples(result) > 0;
    return result != NULL;
}

bool sql_text(Db db, const char *sql, PgParams params, const char **out) {
    OWNED(PGresult) result = sql_query(db, sql, params);
    if (PQntuples(result)) {
        *out = row_text(&(PgRow){result}, db.arena);
    }
    return result != NULL;
}

bool sql_texts(Db db, const char *sql, PgParams params, Strings *out) {
    OWNED(PGresult) result = sql_query(db, sql, params);
    ROW_EACH (row, result) {
        strings_add(db.arena, out, row_text(&row, db.arena));
    }
    return result != NULL;
}
