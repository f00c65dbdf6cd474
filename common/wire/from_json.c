#include "common/wire/from_json.h"

#include "common/base/json.h"

// NOLINTBEGIN(misc-no-recursion): only as deep as the field tables nest, whatever the input.
static void read_struct(Arena *arena, const WireType *type, const json_t *object, char *out);

static void read_field(Arena *arena, const WireField *field, const json_t *value, void *member) {
    size_t count = json_array_size(value);
    switch (field->kind) {
    case WIRE_INT:
        *(int64_t *)member = json_integer_value(value);
        break;
    case WIRE_BOOL:
        *(bool *)member = json_is_true(value);
        break;
    case WIRE_TEXT:
        *(const char **)member = arena_text(arena, json_slice_at(value, ""));
        break;
    case WIRE_BYTES:
        *(Slice *)member = json_is_object(value) ? json_dump_in(arena, value)
                                                 : arena_copy(arena, json_slice_at(value, ""));
        break;
    case WIRE_STRUCT:
        read_struct(arena, field->type, value, member);
        break;
    case WIRE_STRINGS:
        for (size_t i = 0; i < count; i++) {
            Slice text = json_slice_at(json_array_get(value, i), "");
            strings_add(arena, member, arena_text(arena, text));
        }
        break;
    case WIRE_ARRAY: {
        char *items = arena_alloc(arena, count * field->type->size);
        for (size_t i = 0; i < count; i++) {
            read_struct(arena, field->type, json_array_get(value, i),
                        items + i * field->type->size);
        }
        *(AnyArray *)member = (AnyArray){items, count, count};
        break;
    }
    }
}

static void read_struct(Arena *arena, const WireType *type, const json_t *object, char *out) {
    for (const WireField *field = type->fields; field < type->fields + type->field_count; field++) {
        read_field(arena, field, json_object_get(object, field->name), out + field->offset);
    }
}
// NOLINTEND(misc-no-recursion)

void *wire_from_json(Arena *arena, const WireType *type, Slice json) {
    OWNED(json_t) object = json_parse(json, IGNORE_ERROR);
    void *value = arena_alloc(arena, type->size);
    read_struct(arena, type, object, value);
    return value;
}
