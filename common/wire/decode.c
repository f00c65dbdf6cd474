#include "common/base/utf8.h"
#include "common/wire/wire.h"

#include <msgpack.h>

/* msgpack-c allocates for whatever count a header claims, so the headers are checked first. */

enum {
    FIXMAP = 0x80,
    FIXARRAY = 0x90,
    FIXSTR = 0xA0,
    FIRST_FORMAT = 0xC0,
    NEGATIVE_FIXINT = 0xE0,
};

/* What follows a value's first byte. */
typedef struct {
    uint8_t count_bytes;
    uint8_t fixed_bytes;
    uint8_t values_each; /* Each counted item has this many values. With 0, bytes are counted. */
    uint8_t count;       /* It is set where the first byte holds the count. */
} Format;

// clang-format off
static const Format FORMATS[NEGATIVE_FIXINT - FIRST_FORMAT] = {
    {0}, {0}, {0}, {0},                         /* nil, unused, false, true */
    {1}, {2}, {4},                              /* bin */
    {1, 1}, {2, 1}, {4, 1},                     /* ext */
    {0, 4}, {0, 8},                             /* float */
    {0, 1}, {0, 2}, {0, 4}, {0, 8},             /* uint */
    {0, 1}, {0, 2}, {0, 4}, {0, 8},             /* int */
    {0, 2}, {0, 3}, {0, 5}, {0, 9}, {0, 17},    /* fixext */
    {1}, {2}, {4},                              /* str */
    {2, 0, 1}, {4, 0, 1},                       /* array */
    {2, 0, 2}, {4, 0, 2},                       /* map */
};
// clang-format on

static Format format_of(uint8_t tag) {
    if (tag < FIXMAP || tag >= NEGATIVE_FIXINT) {
        return (Format){0};
    }
    if (tag < FIXSTR) {
        return (Format){.values_each = tag < FIXARRAY ? 2 : 1, .count = tag & 0x0F};
    }
    return tag < FIRST_FORMAT ? (Format){.count = tag & 0x1F} : FORMATS[tag - FIRST_FORMAT];
}

/* Whether `bytes` are exactly one value, with all the items and bytes that it announces. */
static bool is_one_whole_value(Slice bytes) {
    uint64_t at = 0;
    for (uint64_t awaited = 1; awaited; awaited--) {
        /* Each value takes at least a byte. */
        if (at + awaited > bytes.len) {
            return false;
        }
        Format format = format_of((uint8_t)bytes.data[at++]);
        uint64_t count = format.count;
        for (int i = 0; i < format.count_bytes; i++, at++) {
            count = at < bytes.len ? count << 8 | (uint8_t)bytes.data[at] : 0;
        }
        awaited += count * format.values_each;
        at += format.fixed_bytes + (format.values_each ? 0 : count);
    }
    return at == bytes.len;
}

DEFINE_SCOPED(msgpack_unpacked, msgpack_unpacked_destroy)

static const msgpack_object EMPTY_MAP = {.type = MSGPACK_OBJECT_MAP};

static bool read_struct(Arena *arena, const WireType *type, const msgpack_object *object, void *out,
                        Error *err);

static bool expect(const msgpack_object *object, msgpack_object_type type, Error *err) {
    return object->type == type || fail(err, ERR_INVALID, "has the wrong type");
}

static bool read_int(const msgpack_object *object, int64_t *out, Error *err) {
    bool fits = object->type == MSGPACK_OBJECT_NEGATIVE_INTEGER ||
                (object->type == MSGPACK_OBJECT_POSITIVE_INTEGER && object->via.u64 <= INT64_MAX);
    if (!fits) {
        return fail(err, ERR_INVALID, "is not a 64-bit integer");
    }
    *out = object->via.i64;
    return true;
}

static bool read_text(Arena *arena, const WireField *field, const msgpack_object *object,
                      const char **out, Error *err) {
    if (!expect(object, MSGPACK_OBJECT_STR, err)) {
        return false;
    }
    Slice text = {object->via.str.ptr, object->via.str.size};
    if (!utf8_valid(text) || slice_contains(text, S("\0"))) {
        return fail(err, ERR_INVALID, "is not text");
    }
    if (text.len == 0 ? field->required : field->valid && !field->valid(text)) {
        return fail(err, ERR_INVALID, "is malformed");
    }
    *out = arena_text(arena, text);
    return true;
}

// NOLINTBEGIN(misc-no-recursion): only as deep as the field tables nest, whatever the input.
static bool read_array(Arena *arena, const WireField *field, const msgpack_object *object,
                       AnyArray *out, Error *err) {
    if (!expect(object, MSGPACK_OBJECT_ARRAY, err)) {
        return false;
    }
    size_t size = field->kind == WIRE_STRINGS ? sizeof(char *) : field->type->size;
    size_t count = object->via.array.size;
    *out = (AnyArray){arena_alloc(arena, count * size), count, count};
    WireField item_field = {.valid = field->valid};
    for (size_t i = 0; i < count; i++) {
        const msgpack_object *item = &object->via.array.ptr[i];
        void *place = (char *)out->items + i * size;
        if (field->kind == WIRE_STRINGS ? !read_text(arena, &item_field, item, place, err)
                                        : !read_struct(arena, field->type, item, place, err)) {
            return false;
        }
    }
    return true;
}

static bool read_field(Arena *arena, const WireField *field, const msgpack_object *object,
                       void *member, Error *err) {
    switch (field->kind) {
    case WIRE_INT:
        return read_int(object, member, err);
    case WIRE_BOOL:
        *(bool *)member = object->type == MSGPACK_OBJECT_BOOLEAN && object->via.boolean;
        return expect(object, MSGPACK_OBJECT_BOOLEAN, err);
    case WIRE_TEXT:
        return read_text(arena, field, object, member, err);
    case WIRE_BYTES:
        if (!expect(object, MSGPACK_OBJECT_BIN, err)) {
            return false;
        }
        *(Slice *)member = arena_copy(arena, (Slice){object->via.bin.ptr, object->via.bin.size});
        return true;
    case WIRE_STRUCT:
        return read_struct(arena, field->type, object, member, err);
    case WIRE_STRINGS:
    case WIRE_ARRAY:
        break;
    }
    return read_array(arena, field, object, member, err);
}

/* Leaves no NULL for the reader of an absent field to trip on. */
static void fill_absent(const WireField *field, void *member) {
    if (field->kind == WIRE_TEXT) {
        *(const char **)member = "";
    } else if (field->kind == WIRE_BYTES) {
        *(Slice *)member = S("");
    }
    for (size_t i = 0; field->kind == WIRE_STRUCT && i < field->type->field_count; i++) {
        const WireField *inner = &field->type->fields[i];
        fill_absent(inner, (char *)member + inner->offset);
    }
}

static const msgpack_object *find_value(const msgpack_object_map *map, const char *name) {
    Slice wanted = slice_of(name);
    for (size_t i = 0; i < map->size; i++) {
        const msgpack_object *key = &map->ptr[i].key;
        if (key->type == MSGPACK_OBJECT_STR &&
            slice_equal((Slice){key->via.str.ptr, key->via.str.size}, wanted)) {
            return &map->ptr[i].val;
        }
    }
    return NULL;
}

static bool read_struct(Arena *arena, const WireType *type, const msgpack_object *object, void *out,
                        Error *err) {
    if (!expect(object, MSGPACK_OBJECT_MAP, err)) {
        return false;
    }
    for (size_t i = 0; i < type->field_count; i++) {
        const WireField *field = &type->fields[i];
        const msgpack_object *value = find_value(&object->via.map, field->name);
        void *member = (char *)out + field->offset;
        if (!value && field->required) {
            return fail(err, ERR_INVALID, "%s: is missing", field->name);
        }
        if (!value) {
            fill_absent(field, member);
        } else if (!read_field(arena, field, value, member, err)) {
            return error_wrap(err, "%s", field->name);
        }
    }
    return true;
}
// NOLINTEND(misc-no-recursion)

void *wire_decode(Arena *arena, const WireType *type, Slice bytes, Error *err) {
    SCOPED(msgpack_unpacked) unpacked = {.data = EMPTY_MAP};
    if (bytes.len &&
        (!is_one_whole_value(bytes) ||
         msgpack_unpack_next(&unpacked, bytes.data, bytes.len, NULL) != MSGPACK_UNPACK_SUCCESS)) {
        return fail_null(err, ERR_INVALID, "%s: is not MessagePack", type->name);
    }
    void *value = arena_alloc(arena, type->size);
    if (!read_struct(arena, type, &unpacked.data, value, err)) {
        return error_wrap_null(err, "%s", type->name);
    }
    return value;
}
