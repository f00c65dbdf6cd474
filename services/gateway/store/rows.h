/* For what the API serves as Postgres has it: statements whose rows are JSON text. */
#pragma once

#include "common/base/json.h"
#include "services/gateway/store/store.h"

#define ERR_CONFLICT "conflict"

/* The first row's first column. With no row, it fails as `code`, saying `absence`. */
json_t *row_json(PgPool *database, const char *sql, PgParams params, const char *code,
                 const char *absence, Error *err);
/* The same, for a statement that only acts. */
bool row_changed(PgPool *database, const char *sql, PgParams params, const char *code,
                 const char *absence, Error *err);

/* A list's part. The statement takes `cursor` and one more than `limit`. */
typedef struct {
    int64_t cursor;
    int64_t limit;
    int64_t next_cursor; /* set to 0 on the last page */
} RowPage;

/* An array of the rows' first columns. The second is the number that they are ordered by. */
json_t *rows_json(PgPool *database, const char *sql, PgParams params, RowPage *page, Error *err);
