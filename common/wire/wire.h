/*
 * Messages as MessagePack maps, described once by a table of fields.
 *
 * Fields go by key; those that are zero or empty are left out, and unknown ones are skipped.
 * So a field can be added at any time, but a released key never changes its meaning.
 * tests/unit/formats/keys.txt lists them all.
 */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"

typedef enum {
    WIRE_INT,  /* The member is an int64_t. */
    WIRE_BOOL, /* The member is a bool. */
    /* The member is a const char *, in UTF-8 without NUL. Decoding never leaves it NULL. */
    WIRE_TEXT,
    WIRE_BYTES,   /* The member is a Slice of any bytes, which a NUL follows once it is decoded. */
    WIRE_STRINGS, /* The member is Strings, each as WIRE_TEXT. */
    WIRE_STRUCT,  /* The member is a struct of `type`, in place. */
    WIRE_ARRAY,   /* The member is an ARRAY of `type`. */
} WireKind;

typedef struct WireType WireType;

typedef struct {
    const char *name;
    size_t offset;
    WireKind kind;
    const WireType *type;
    /* For WIRE_TEXT: if set, a value that is not empty must pass it. */
    bool (*valid)(Slice value);
    bool required; /* The value must not be zero or empty. */
} WireField;

struct WireType {
    const char *name;
    size_t size;
    const WireField *fields;
    size_t field_count;
};

// clang-format off
#define WIRE_KIND_OF(value)      \
    _Generic((value),            \
        int64_t: WIRE_INT,       \
        bool: WIRE_BOOL,         \
        const char *: WIRE_TEXT, \
        Slice: WIRE_BYTES,       \
        Strings: WIRE_STRINGS)
// clang-format on

/*
 * A row of a table. The key is what is stored, so the member may be renamed but the key may not.
 * The member's C type picks the kind, so the two cannot disagree.
 */
#define FIELD(key, Struct, member, ...)                          \
    {                                                            \
        .name = (key), .offset = offsetof(Struct, member),       \
        .kind = WIRE_KIND_OF(((Struct *)0)->member), __VA_ARGS__ \
    }
#define STRUCT_FIELD(key, Struct, member, wire_type) \
    { .name = (key), .offset = offsetof(Struct, member), .kind = WIRE_STRUCT, .type = &(wire_type) }
#define ARRAY_FIELD(key, Struct, member, wire_type, ...)                       \
    {                                                                          \
        .name = (key), .offset = offsetof(Struct, member), .kind = WIRE_ARRAY, \
        .type = &(wire_type), __VA_ARGS__                                      \
    }

#define WIRE_TYPE(Struct, fields) \
    { #Struct, sizeof(Struct), fields, COUNT_OF(fields) }

/* A message with no fields. Its value may be NULL. */
extern const WireType WIRE_NOTHING;

void wire_encode(Buf *out, const WireType *type, const void *value);
Slice wire_encode_in(Arena *arena, const WireType *type, const void *value);

/* Copies all it keeps into `arena`. No bytes at all read as an empty map. NULL if invalid. */
void *wire_decode(Arena *arena, const WireType *type, Slice bytes, Error *err);
