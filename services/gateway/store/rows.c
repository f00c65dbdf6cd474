#include "services/gateway/store/rows.h"

PgValue pg_digest(Digest digest, Arena *arena) {
    return pg_bytes(arena_copy(arena, digest_slice(&digest)));
}

const char *row_first(Db db, const char *sql, PgParams params, const char *code,
                      const char *absence) {
    OWNED(PGresult) result = sql_query(db, sql, params);
    return has_row(db, result, code, "%s", absence) ? row_text(&(PgRow){result}, db.arena) : NULL;
}

json_t *row_json(Db db, const char *sql, PgParams params, const char *code, const char *absence) {
    const char *text = row_first(db, sql, params, code, absence);
    return text ? json_parse(slice_of(text), db.err) : NULL;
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
