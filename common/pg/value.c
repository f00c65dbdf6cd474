#include "common/pg/value.h"

#include <endian.h>
#include <string.h>

/* Postgres counts microseconds from the year 2000. */
#define PG_EPOCH_MS 946684800000L
#define ARRAY_HEADER_WORDS 5

PgValue pg_bool(bool value) {
    return (PgValue){.type = PG_BOOL, .bytes = value ? S("\1") : S("\0")};
}

PgValue pg_int(int64_t value) {
    return (PgValue){.type = PG_INT, .scalar = htobe64((uint64_t)value)};
}

PgValue pg_text(const char *text) {
    return (PgValue){.type = PG_TEXT, .null = !text, .bytes = slice_of(text)};
}

PgValue pg_bytes(Slice bytes) {
    return (PgValue){.type = PG_BYTES, .bytes = bytes.len ? bytes : S("")};
}

PgValue pg_time(int64_t ms) {
    PgValue value = pg_int((ms - PG_EPOCH_MS) * 1000);
    value.type = PG_TIME;
    value.null = ms == 0;
    return value;
}

Slice pg_value_bytes(const PgValue *value) {
    return value->bytes.data ? value->bytes
                             : (Slice){(const char *)&value->scalar, sizeof value->scalar};
}

void pg_array_free(PgArray *array) {
    buf_free(&array->bytes);
}

static void add_word(Buf *out, uint32_t word) {
    word = htobe32(word);
    buf_add(out, (Slice){(const char *)&word, sizeof word});
}

static void make_room_for_header(PgArray *array) {
    while (array->bytes.len < ARRAY_HEADER_WORDS * sizeof(uint32_t)) {
        add_word(&array->bytes, 0);
    }
}

void pg_array_add(PgArray *array, PgValue value) {
    REQUIRE(value.type == array->type);
    make_room_for_header(array);
    Slice bytes = value.null ? S("") : pg_value_bytes(&value);
    add_word(&array->bytes, value.null ? UINT32_MAX : (uint32_t)bytes.len);
    buf_add(&array->bytes, bytes);
    array->count++;
}

static Oid array_oid(PgType type) {
    switch (type) {
    case PG_BOOL:
        return 1000;
    case PG_BYTES:
        return 1001;
    case PG_INT:
        return 1016;
    case PG_TEXT:
        return 1009;
    case PG_TIME:
        break;
    }
    return 1185;
}

PgValue pg_array(PgArray *array) {
    make_room_for_header(array);
    /* Dimensions, flags, element type, length, lower bound. */
    uint32_t header[ARRAY_HEADER_WORDS] = {htobe32(1), 0, htobe32(array->type),
                                           htobe32(array->count), htobe32(1)};
    memcpy(array->bytes.data, header, sizeof header);
    return (PgValue){.type = array_oid(array->type), .bytes = buf_slice(&array->bytes)};
}

Slice pg_next_bytes(PgRow *row) {
    int column = row->column++;
    REQUIRE(row->row < PQntuples(row->result) && column < PQnfields(row->result));
    return (Slice){PQgetvalue(row->result, row->row, column),
                   (size_t)PQgetlength(row->result, row->row, column)};
}

const char *pg_next_text(PgRow *row) {
    return pg_next_bytes(row).data;
}

int64_t pg_next_int(PgRow *row) {
    Slice bytes = pg_next_bytes(row);
    uint64_t value = bytes.len && (bytes.data[0] & 0x80) ? UINT64_MAX : 0;
    for (size_t i = 0; i < bytes.len; i++) {
        value = value << 8 | (unsigned char)bytes.data[i];
    }
    return (int64_t)value;
}

int64_t pg_next_time(PgRow *row) {
    bool null = PQgetisnull(row->result, row->row, row->column);
    int64_t microseconds = pg_next_int(row);
    return null ? 0 : microseconds / 1000 + PG_EPOCH_MS;
}

bool pg_next_bool(PgRow *row) {
    return pg_next_int(row) != 0;
}
