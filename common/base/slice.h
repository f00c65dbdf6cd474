/* A borrowed run of bytes. It may hold NULs, and need not end in one. */
#pragma once

#include "common/base/mem.h"

typedef struct {
    const char *data;
    size_t len;
} Slice;

#define S(literal) ((Slice){"" literal, sizeof(literal) - 1})
/* The arguments for "%.*s". */
#define SLICE_ARG(slice) (int)(slice).len, ((slice).data ? (slice).data : "")
/* A number as decimal text that lives until the enclosing block ends. */
#define SLICE_INT(number) slice_print_int((char[INT_TEXT_BYTES]){0}, (number))

enum {
    INT_TEXT_BYTES = 24
};
#define NOT_FOUND SIZE_MAX

/* NULL reads as empty. */
Slice slice_of(const char *text);
Slice slice_print_int(char storage[INT_TEXT_BYTES], int64_t number);

bool slice_equal(Slice a, Slice b);
bool slice_is(Slice slice, const char *text);
bool slice_is_any_case(Slice slice, const char *text);
bool slice_starts_with(Slice slice, Slice prefix);
bool slice_ends_with(Slice slice, Slice suffix);
bool slice_contains(Slice slice, Slice needle);
/* Whether every byte is an ASCII letter, a digit or one of `extra`. */
bool slice_is_word(Slice slice, const char *extra);
/* The offset of the first `needle`, or NOT_FOUND. */
size_t slice_find(Slice slice, Slice needle);
size_t slice_count(Slice slice, Slice needle);

/* These clamp `count` to the length. */
Slice slice_head(Slice slice, size_t count);
Slice slice_tail(Slice slice, size_t count);
Slice slice_skip(Slice slice, size_t count);
/* Drops ASCII white space at both ends. */
Slice slice_trim(Slice slice);
Slice slice_first_line(Slice slice);

/* These shorten `*slice` and return true if the affix is there. */
bool slice_take_prefix(Slice *slice, Slice prefix);
bool slice_take_suffix(Slice *slice, Slice suffix);
/* Returns what precedes the first `separator` (or everything), leaving what follows in `*rest`. */
Slice slice_split(Slice *rest, char separator);
/* Visits each part that slice_split would return. */
#define EACH_PART(part, text, separator)   \
    for (Slice part##_rest = (text), part; \
         part##_rest.len && (part = slice_split(&part##_rest, (separator)), true);)
/* Whether `word` is one of those in `list`, which are separated by spaces. */
bool slice_is_among(Slice word, const char *list);

/* A whole decimal number with an optional minus sign; false on anything else or on overflow. */
bool slice_to_int(Slice slice, int64_t *out);

/* These take C strings, and read NULL as empty. */
bool text_equal(const char *a, const char *b);
bool text_empty(const char *text);

/* In a pattern, `*` stands for any bytes, or none, and all else stands for itself. */
bool wildcard_matches(Slice pattern, Slice text);
/* Whether it matches a part of `text` that has an end of it, or one of `edges`, on either side. */
bool wildcard_occurs(Slice pattern, Slice text, const char *edges);

/*
 * These read enough XML for AWS's replies, whose elements have no attributes, and decode no entity.
 * Both return the content of the first element of that name, or nothing. The first also moves
 * `*xml` past it.
 */
Slice xml_take_element(Slice *xml, const char *name);

Slice xml_element(Slice xml, const char *name);
