#include "common/base/slice.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

Slice slice_of(const char *text) {
    return text ? (Slice){text, strlen(text)} : S("");
}

Slice slice_print_int(char storage[INT_TEXT_BYTES], int64_t number) {
    /* By hand, as every argument of a Redis command has its length printed. */
    char *end = storage + INT_TEXT_BYTES - 1;
    char *start = end;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    *end = '\0';
    do {
        *--start = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);
    if (number < 0) {
        *--start = '-';
    }
    return (Slice){start, (size_t)(end - start)};
}

bool slice_equal(Slice a, Slice b) {
    return a.len == b.len && (a.len == 0 || memcmp(a.data, b.data, a.len) == 0);
}

bool slice_is(Slice slice, const char *text) {
    return slice_equal(slice, slice_of(text));
}

bool slice_is_any_case(Slice slice, const char *text) {
    return slice.len == strlen(text) &&
           (slice.len == 0 || strncasecmp(slice.data, text, slice.len) == 0);
}

bool slice_starts_with(Slice slice, Slice prefix) {
    return slice_equal(slice_head(slice, prefix.len), prefix);
}

bool slice_ends_with(Slice slice, Slice suffix) {
    return slice_equal(slice_tail(slice, suffix.len), suffix);
}

bool slice_contains(Slice slice, Slice needle) {
    return slice_find(slice, needle) != NOT_FOUND;
}

bool slice_is_word(Slice slice, const char *extra) {
    for (size_t i = 0; i < slice.len; i++) {
        unsigned char byte = (unsigned char)slice.data[i];
        if (!isalnum(byte) && (byte == 0 || !strchr(extra, byte))) {
            return false;
        }
    }
    return true;
}

size_t slice_find(Slice slice, Slice needle) {
    if (needle.len == 0 || slice.len < needle.len) {
        return NOT_FOUND;
    }
    /* A sanitizer checks all that memmem is given, which makes a walk over lines quadratic. */
    const char *found = needle.len == 1 ? memchr(slice.data, needle.data[0], slice.len)
                                        : memmem(slice.data, slice.len, needle.data, needle.len);
    return found ? (size_t)(found - slice.data) : NOT_FOUND;
}

size_t slice_count(Slice slice, Slice needle) {
    size_t count = 0;
    for (size_t at; (at = slice_find(slice, needle)) != NOT_FOUND; count++) {
        slice = slice_skip(slice, at + needle.len);
    }
    return count;
}

Slice slice_head(Slice slice, size_t count) {
    return (Slice){slice.data, min_size(count, slice.len)};
}

Slice slice_tail(Slice slice, size_t count) {
    return slice_skip(slice, slice.len - min_size(count, slice.len));
}

Slice slice_skip(Slice slice, size_t count) {
    count = min_size(count, slice.len);
    return count ? (Slice){slice.data + count, slice.len - count} : slice;
}

Slice slice_trim(Slice slice) {
    while (slice.len && isspace((unsigned char)slice.data[0])) {
        slice = slice_skip(slice, 1);
    }
    while (slice.len && isspace((unsigned char)slice.data[slice.len - 1])) {
        slice.len--;
    }
    return slice;
}

Slice slice_first_line(Slice slice) {
    slice = slice_trim(slice);
    return slice_trim(slice_split(&slice, '\n'));
}

bool slice_take_prefix(Slice *slice, Slice prefix) {
    if (!slice_starts_with(*slice, prefix)) {
        return false;
    }
    *slice = slice_skip(*slice, prefix.len);
    return true;
}

bool slice_take_suffix(Slice *slice, Slice suffix) {
    if (!slice_ends_with(*slice, suffix)) {
        return false;
    }
    slice->len -= suffix.len;
    return true;
}

Slice slice_split(Slice *rest, char separator) {
    Slice first = slice_head(*rest, slice_find(*rest, (Slice){&separator, 1}));
    *rest = slice_skip(*rest, first.len + 1);
    return first;
}

bool slice_is_among(Slice word, const char *list) {
    EACH_PART (listed, slice_of(list), ' ') {
        if (slice_equal(listed, word)) {
            return true;
        }
    }
    return false;
}

bool slice_to_int(Slice slice, int64_t *out) {
    bool negative = slice_take_prefix(&slice, S("-"));
    if (slice.len == 0) {
        return false;
    }
    int64_t value = 0;
    for (size_t i = 0; i < slice.len; i++) {
        if (!isdigit((unsigned char)slice.data[i]) || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, slice.data[i] - '0', &value)) {
            return false;
        }
    }
    *out = negative ? -value : value;
    return true;
}

bool text_equal(const char *a, const char *b) {
    return strcmp(a ? a : "", b ? b : "") == 0;
}

bool text_empty(const char *text) {
    return !text || !*text;
}

typedef struct {
    Slice text;
    const char *edges;
    size_t at; /* What has been matched ends here. */
} WildcardSearch;

static bool is_edge(const WildcardSearch *search, size_t index) {
    return index >= search->text.len ||
           (search->text.data[index] && strchr(search->edges, search->text.data[index]));
}

/* The earliest place leaves the most for the later pieces, so none is ever tried again. */
static bool find_piece(WildcardSearch *search, Slice piece, bool first, bool last) {
    if (piece.len == 0) {
        return !(first && last) || search->text.len == 0;
    }
    for (size_t from = search->at;;) {
        size_t offset = slice_find(slice_skip(search->text, from), piece);
        if (offset == NOT_FOUND) {
            return false;
        }
        size_t start = from + offset;
        search->at = start + piece.len;
        if ((!first || start == 0 || is_edge(search, start - 1)) &&
            (!last || is_edge(search, search->at))) {
            return true;
        }
        from = start + 1;
    }
}

bool wildcard_occurs(Slice pattern, Slice text, const char *edges) {
    WildcardSearch search = {text, edges};
    size_t stars = slice_count(pattern, S("*"));
    for (size_t i = 0; i <= stars; i++) {
        if (!find_piece(&search, slice_split(&pattern, '*'), i == 0, i == stars)) {
            return false;
        }
    }
    return true;
}

bool wildcard_matches(Slice pattern, Slice text) {
    return wildcard_occurs(pattern, text, "");
}

Slice xml_take_element(Slice *xml, const char *name) {
    char tag[64];
    snprintf(tag, sizeof tag, "<%s>", name);
    Slice rest = slice_skip(slice_skip(*xml, slice_find(*xml, slice_of(tag))), strlen(tag));
    snprintf(tag, sizeof tag, "</%s>", name);
    size_t end = slice_find(rest, slice_of(tag));
    *xml = slice_skip(rest, end);
    return end == NOT_FOUND ? S("") : slice_head(rest, end);
}

Slice xml_element(Slice xml, const char *name) {
    return xml_take_element(&xml, name);
}
