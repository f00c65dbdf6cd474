#include "services/gateway/store/rows.h"

json_t *row_json(PgPool *database, const char *sql, PgParams params, const char *code,
                 const char *absence, Error *err) {
    OWNED(PGresult) result = pg_query(database, sql, params, err);
    if (result && PQntuples(result) == 0) {
        fail(err, code, "%s", absence);
    }
    return PQntuples(result) ? json_parse(pg_next_bytes(&(PgRow){result}), err) : NULL;
}

bool row_changed(PgPool *database, const char *sql, PgParams params, const char *code,
                 const char *absence, Error *err) {
    OWNED(PGresult) result = pg_query(database, sql, params, err);
    return result && (PQntuples(result) || fail(err, code, "%s", absence));
}

json_t *rows_json(PgPool *database, const char *sql, PgParams params, RowPage *page, Error *err) {
    OWNED(PGresult) result = pg_query(database, sql, params, err);
    json_t *items = result ? json_array() : NULL;
    page->next_cursor = 0;
    for (int i = 0; i < min_int(PQntuples(result), page->limit); i++) {
        PgRow row = {result, i};
        json_array_append_new(items, json_parse(pg_next_bytes(&row), IGNORE_ERROR));
        page->next_cursor = PQntuples(result) > page->limit ? pg_next_int(&row) : 0;
    }
    return items;
}
