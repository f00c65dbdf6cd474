/* Parameters and results, in Postgres's binary format, so that nothing is quoted or parsed. */
#pragma once

#include "common/base/buf.h"

#include <libpq-fe.h>

typedef enum {
    PG_BOOL = 16,
    PG_BYTES = 17,
    PG_INT = 20,
    PG_TEXT = 25,
    PG_TIME = 1184,
} PgType;

/* A parameter. It borrows its bytes. */
typedef struct {
    Oid type;
    bool null;
    Slice bytes;
    uint64_t scalar; /* It is big-endian, and used when `bytes.data` is NULL. */
} PgValue;

PgValue pg_bool(bool value);
PgValue pg_int(int64_t value);
/* A NULL pointer becomes SQL's NULL. */
PgValue pg_text(const char *text);
PgValue pg_bytes(Slice bytes);
/* Milliseconds since 1970; 0 becomes NULL. */
PgValue pg_time(int64_t ms);
/* What goes on the wire. Borrows from `value`. */
Slice pg_value_bytes(const PgValue *value);

/* An array parameter, for a statement that takes many rows at once. */
typedef struct {
    PgType type;
    uint32_t count;
    Buf bytes;
} PgArray;

void pg_array_free(PgArray *array);
DEFINE_SCOPED(PgArray, pg_array_free)
void pg_array_add(PgArray *array, PgValue value);
/* Borrows from `array`. */
PgValue pg_array(PgArray *array);

DEFINE_OWNED(PGresult, PQclear)

/* Reads a row's columns from left to right. NULL reads as empty, 0 or false. */
typedef struct {
    const PGresult *result;
    int row;
    int column;
} PgRow;

/* These borrow from the result. */
const char *pg_next_text(PgRow *row);
Slice pg_next_bytes(PgRow *row);
int64_t pg_next_int(PgRow *row);
int64_t pg_next_time(PgRow *row);
bool pg_next_bool(PgRow *row);
