/* jansson, made safe for text from models, commands and people. */
#pragma once

#include "common/base/arena.h"
#include "common/base/buf.h"
#include "common/base/error.h"
#include "common/base/utf8.h"

#include <jansson.h>

DEFINE_OWNED(json_t, json_decref)

#define JSON_MAX_DEPTH 64

/* Both take a leading BOM and \u0000, and refuse nesting past JSON_MAX_DEPTH. */
json_t *json_parse(Slice text, Error *err);
/* Also turns bytes that are not UTF-8, and halves of surrogate pairs, into U+FFFD. */
json_t *json_parse_repairing(Slice text, Error *err);

/* How many arrays and objects lie inside each other, counting `value` itself. */
size_t json_depth(const json_t *value);

/* Visits each item of an array. Anything else, NULL too, has none. */
#define JSON_EACH(item, array)                                           \
    for (const json_t *item##_of = (array); item##_of; item##_of = NULL) \
        for (size_t item##_index = 0; item##_of; item##_of = NULL)       \
            for (json_t * item; (item = json_array_get(item##_of, item##_index++));)
/* Visits each member of an object likewise. */
#define JSON_EACH_MEMBER(name, value, object)                                  \
    for (json_t *value##_of = (object), *value; value##_of; value##_of = NULL) \
        for (const char *name = ""; value##_of; value##_of = NULL)             \
            json_object_foreach (value##_of, name, value)

/* A string of any bytes, repaired. Never NULL. */
json_t *json_text(Slice bytes);
/* A string, or null if `text` is empty. */
json_t *json_text_or_null(const char *text);
/* An RFC 3339 string, or null if `ms` is 0. */
json_t *json_time(int64_t ms);
json_t *strings_json(Strings texts);

/* An object from a table, for more members than json_pack can show clearly. Steals the values. */
typedef struct {
    const char *name;
    json_t *value;
} JsonMember;
json_t *json_from_members(const JsonMember *members, size_t count);
#define JSON_FROM(members) json_from_members((members), COUNT_OF(members))

/* Follows a dotted path of keys. NULL if any part is missing, as `value` may be. */
json_t *json_at(const json_t *value, const char *path);
/* These give "" or 0 where the path is missing or of another type. The slice ends in a NUL. */
Slice json_slice_at(const json_t *value, const char *path);
const char *json_text_at(const json_t *value, const char *path);
int64_t json_int_at(const json_t *value, const char *path);
/* Whether `array` has that string among its items. */
bool json_lists(const json_t *array, const char *text);

/* Compact, with keys in the order they were set. */
void json_write(Buf *out, const json_t *value);
Slice json_dump_in(Arena *arena, const json_t *value);
