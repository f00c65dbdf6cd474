#include "services/gateway/store/rows.h"

const char *row_text(PgRow *row, Arena *arena) {
    return row_bytes(row, arena).data;
}

Slice row_bytes(PgRow *row, Arena *arena) {
    Slice bytes = pg_next_bytes(row);
    return arena_copy(arena, bytes);
}

Strings row_lines(PgRow *row, Arena *arena) {
    Strings lines = {0};
    for (Slice rest = pg_next_bytes(row); rest.len;) {
        strings_add(arena, &lines, arena_text(arena, slice_split(&rest, '\n')));
    }
    return lines;
}

PgArray text_array(Strings texts) {
    PgArray array = {PG_TEXT};
    EACH (text, texts) {
        pg_array_add(&array, pg_text(*text));
    }
    return array;
}

json_t *strings_json(Strings texts) {
    json_t *list = json_array();
    EACH (text, texts) {
        json_array_append_new(list, json_string(*text));
    }
    return list;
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
    for (int i = 0; i < PQntuples(result); i++) {
        strings_add(db.arena, out, row_text(&(PgRow){result, i}, db.arena));
    }
    return result != NULL;
}

json_t *row_json(Db db, const char *sql, PgParams params, const char *code, const char *absence) {
    OWNED(PGresult) result = sql_query(db, sql, params);
    if (!has_row(db, result, code, "%s", absence)) {
        return NULL;
    }
    return json_parse(pg_next_bytes(&(PgRow){result}), db.err);
}

bool row_changed(Db db, const char *sql, PgParams params, const char *code, const char *absence) {
    OWNED(PGresult) result = sql_query(db, sql, params);
    return has_row(db, result, code, "%s", absence);
}

int page_rows(const PGresult *result, int column, ListPage *page) {
    int count = (int)min_int(PQntuples(result), page->limit);
    page->next_cursor =
        count < PQntuples(result) ? pg_next_int(&(PgRow){result, count - 1, column}) : 0;
    return count;
}

json_t *rows_json(Db db, const char *sql, PgParams params, ListPage *page) {
    OWNED(PGresult) result = sql_query(db, sql, params);
    json_t *items = result ? json_array() : NULL;
    for (int i = 0, count = page_rows(result, 1, page); i < count; i++) {
        json_array_append_new(items, json_parse(pg_next_bytes(&(PgRow){result, i}), IGNORE_ERROR));
    }
    return items;
}

bool database_ping(Db db) {
    return sql_run(db, "SELECT 1", PG_NO_PARAMS);
}

void wake_told_sessions(Queue *queue, const PGresult *result) {
    for (int i = 0; i < PQntuples(result) && !PQgetisnull(result, i, 0); i++) {
        queue_wake(queue, pg_next_text(&(PgRow){result, i}));
    }
}
