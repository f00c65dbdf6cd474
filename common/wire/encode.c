#include "common/wire/wire.h"

#include "common/base/utf8.h"

#include <msgpack.h>

const WireType WIRE_NOTHING = {.name = "nothing"};

static void pack_struct(msgpack_packer *packer, const WireType *type, const void *value);

static int add_bytes(void *out, const char *data, size_t len) {
    buf_add(out, (Slice){data, len});
    return 0;
}

// NOLINTBEGIN(misc-no-recursion): only as deep as the field tables nest, whatever the input.
static bool is_empty(const WireField *field, const void *owner) {
    const void *member = (const char *)owner + field->offset;
    switch (field->kind) {
    case WIRE_INT:
        return *(const int64_t *)member == 0;
    case WIRE_BOOL:
        return !*(const bool *)member;
    case WIRE_TEXT:
        return text_empty(*(const char *const *)member);
    case WIRE_BYTES:
        return ((const Slice *)member)->len == 0;
    case WIRE_STRINGS:
    case WIRE_ARRAY:
        return ((const AnyArray *)member)->count == 0;
    case WIRE_STRUCT:
        break;
    }
    for (size_t i = 0; i < field->type->field_count; i++) {
        if (!is_empty(&field->type->fields[i], member)) {
            return false;
        }
    }
    return true;
}

/* Repairs the text, so that whatever we write can be read back. */
static void pack_text(msgpack_packer *packer, const char *text) {
    SCOPED(Buf) repaired = {0};
    Slice bytes = slice_of(text);
    if (!utf8_valid(bytes)) {
        utf8_repair(&repaired, bytes);
        bytes = buf_slice(&repaired);
    }
    msgpack_pack_str_with_body(packer, bytes.data, bytes.len);
}

static void pack_array(msgpack_packer *packer, const WireField *field, const AnyArray *array) {
    msgpack_pack_array(packer, array->count);
    for (size_t i = 0; i < array->count; i++) {
        if (field->kind == WIRE_STRINGS) {
            pack_text(packer, ((const char **)array->items)[i]);
        } else {
            pack_struct(packer, field->type, (const char *)array->items + i * field->type->size);
        }
    }
}

static void pack_field(msgpack_packer *packer, const WireField *field, const void *member) {
    pack_text(packer, field->name);
    switch (field->kind) {
    case WIRE_INT:
        msgpack_pack_int64(packer, *(const int64_t *)member);
        break;
    case WIRE_BOOL:
        msgpack_pack_true(packer);
        break;
    case WIRE_TEXT:
        pack_text(packer, *(const char *const *)member);
        break;
    case WIRE_BYTES:
        msgpack_pack_bin_with_body(packer, ((const Slice *)member)->data,
                                   ((const Slice *)member)->len);
        break;
    case WIRE_STRUCT:
        pack_struct(packer, field->type, member);
        break;
    case WIRE_STRINGS:
    case WIRE_ARRAY:
        pack_array(packer, field, member);
        break;
    }
}

static void pack_struct(msgpack_packer *packer, const WireType *type, const void *value) {
    size_t present = 0;
    for (size_t i = 0; i < type->field_count; i++) {
        present += !is_empty(&type->fields[i], value);
    }
    msgpack_pack_map(packer, present);
    for (size_t i = 0; i < type->field_count; i++) {
        if (!is_empty(&type->fields[i], value)) {
            pack_field(packer, &type->fields[i], (const char *)value + type->fields[i].offset);
        }
    }
}
// NOLINTEND(misc-no-recursion)

void wire_encode(Buf *out, const WireType *type, const void *value) {
    msgpack_packer packer;
    msgpack_packer_init(&packer, out, add_bytes);
    pack_struct(&packer, type, value);
}

Slice wire_encode_in(Arena *arena, const WireType *type, const void *value) {
    SCOPED(Buf) bytes = {0};
    wire_encode(&bytes, type, value);
    REQUIRE(!bytes.overflowed);
    return arena_copy(arena, buf_slice(&bytes));
}
