#include "services/driver/tools/editing/match.h"

#include <ctype.h>
#include <string.h>

/* Each miss costs up to the quotation's length, and only a file of one repeated line has so many.
 */
#define MISSES_MAX 20000
#define TRIGRAM_BITS 18

void haystack_free(Haystack *haystack) {
    buf_free(&haystack->folded);
}

static bool is_space(char byte) {
    return byte == ' ' || byte == '\t';
}

LineParts line_parts(Slice line) {
    size_t end = line.len;
    size_t start = 0;
    while (end && is_space(line.data[end - 1])) {
        end--;
    }
    while (start < end && is_space(line.data[start])) {
        start++;
    }
    return (LineParts){
        {line.data, start}, {line.data + start, end - start}, {line.data + end, line.len - end}};
}

Slice leading_quote(Slice text) {
    if (text.len && (text.data[0] == '"' || text.data[0] == '\'')) {
        return slice_head(text, 1);
    }
    /* These bytes are U+2018, U+2019, U+201C and U+201D. */
    bool curly = text.len >= 3 && text.data[0] == '\xE2' && text.data[1] == '\x80' &&
                 text.data[2] && strchr("\x98\x99\x9C\x9D", text.data[2]);
    return slice_head(text, curly ? 3 : 0);
}

/* The folded text has as many lines as the text itself. */
static void fold(Buf *out, Slice text) {
    char *start = buf_reserve(out, text.len);
    char *at = start;
    while (start && text.len) {
        bool ended = memchr(text.data, '\n', text.len) != NULL;
        for (Slice body = line_parts(slice_split(&text, '\n')).body; body.len;) {
            size_t quote = leading_quote(body).len;
            *at++ = (char)(quote ? '"' : body.data[0]);
            body = slice_skip(body, max_size(quote, 1));
        }
        if (ended) {
            *at++ = '\n';
        }
    }
    buf_advance(out, (size_t)(at - start));
}

static size_t line_start(Slice text, size_t offset) {
    const char *newline = memrchr(text.data, '\n', offset);
    return newline ? (size_t)(newline + 1 - text.data) : 0;
}

/* Returns the start of the line of `to` that has the number of the line of `from` at `offset`. */
static size_t same_line(Slice from, size_t offset, Slice to) {
    Slice rest = to;
    for (size_t lines = slice_count(slice_head(from, offset), S("\n")); lines; lines--) {
        slice_split(&rest, '\n');
    }
    return to.len - rest.len;
}

static bool ends_line(Slice text, size_t offset) {
    return offset == text.len || text.data[offset] == '\n';
}

/* Returns the offset in the text for one in its folded form. A line's edges take in its space. */
static size_t unfold(const Haystack *haystack, size_t offset, bool prefers_end) {
    Slice folded = buf_slice(&haystack->folded);
    size_t column = offset - line_start(folded, offset);
    size_t start = same_line(folded, offset, haystack->text);
    Slice rest = slice_skip(haystack->text, start);
    Slice line = slice_split(&rest, '\n');
    if (ends_line(folded, offset) && (column || prefers_end)) {
        return start + line.len;
    }
    if (column == 0) {
        return start;
    }
    Slice body = line_parts(line).body;
    for (; column; column--) {
        body = slice_skip(body, max_size(leading_quote(body).len, 1));
    }
    return (size_t)(body.data - haystack->text.data);
}

static bool is_word(char byte) {
    return isalnum((unsigned char)byte) || byte == '_' || (unsigned char)byte >= 0x80;
}

static bool splits_word(Slice text, size_t offset) {
    return offset && offset < text.len && is_word(text.data[offset - 1]) &&
           is_word(text.data[offset]);
}

/* Space at either end of the quotation says that a line begins or ends there. */
static bool is_bounded(Slice folded, size_t start, size_t end, Slice quoted, MatchBounds bounds) {
    bool whole = bounds == MATCH_WHOLE_LINES;
    bool needs_start = whole || (is_space(quoted.data[0]) && folded.data[start] != '\n');
    bool needs_end =
        folded.data[end - 1] != '\n' && (whole || is_space(quoted.data[quoted.len - 1]));
    if (needs_start && start && folded.data[start - 1] != '\n') {
        return false;
    }
    if (needs_end && !ends_line(folded, end)) {
        return false;
    }
    return !splits_word(folded, start) && !splits_word(folded, end);
}

bool haystack_gave_up(const Haystack *haystack) {
    return haystack->misses >= MISSES_MAX;
}

bool match_loosely(Haystack *haystack, size_t from, Slice quoted, MatchBounds bounds, Slice *out) {
    SCOPED(Buf) needle = {0};
    fold(&needle, quoted);
    if (slice_trim(buf_slice(&needle)).len == 0) {
        return false;
    }
    if (haystack->folded.len == 0) {
        fold(&haystack->folded, haystack->text);
    }
    Slice folded = buf_slice(&haystack->folded);
    for (size_t at = same_line(haystack->text, from, folded); !haystack_gave_up(haystack); at++) {
        size_t found = slice_find(slice_skip(folded, at), buf_slice(&needle));
        if (found == NOT_FOUND) {
            return false;
        }
        at += found;
        if (is_bounded(folded, at, at + needle.len, quoted, bounds)) {
            size_t start = unfold(haystack, at, bounds == MATCH_WHOLE_WORDS);
            if (start >= from) {
                size_t end = unfold(haystack, at + needle.len, false);
                *out = (Slice){haystack->text.data + start, end - start};
                return true;
            }
        }
        haystack->misses++;
    }
    return false;
}

/* Likeness is measured in runs of three bytes that the two texts share. */

typedef struct {
    int64_t shared;
    int64_t others;
} Likeness;

static size_t trigram_at(Slice text, size_t offset) {
    const unsigned char *bytes = (const unsigned char *)text.data + offset;
    uint32_t packed = (uint32_t)bytes[0] << 16 | (uint32_t)bytes[1] << 8 | bytes[2];
    return (uint32_t)((uint64_t)packed * 2654435761U) >> (32 - TRIGRAM_BITS);
}

/* Takes a line off `*text`, and counts it in or out as `sign` says. */
static void weigh_line(const char *known, Slice *text, int sign, Likeness *likeness) {
    Slice line = slice_trim(slice_split(text, '\n'));
    for (size_t i = 0; i + 3 <= line.len; i++) {
        *(known[trigram_at(line, i)] ? &likeness->shared : &likeness->others) += sign;
    }
}

bool match_nearest(Slice text, Slice quoted, LineRange *out) {
    OWNED(char) known = mem_alloc((size_t)1 << TRIGRAM_BITS);
    int64_t wanted = 0;
    size_t height = 0;
    for (quoted = slice_trim(quoted); quoted.len; height++) {
        Slice line = slice_trim(slice_split(&quoted, '\n'));
        for (size_t i = 0; i + 3 <= line.len; i++, wanted++) {
            known[trigram_at(line, i)] = true;
        }
    }
    Likeness window = {0};
    int64_t best = INT64_MIN;
    Slice behind = text;
    for (size_t last = 1; text.len && wanted; last++) {
        weigh_line(known, &text, 1, &window);
        if (last > height) {
            weigh_line(known, &behind, -1, &window);
        }
        int64_t score = 4 * min_int(window.shared, wanted) - window.others;
        if (3 * window.shared >= wanted && score > best) {
            size_t count = min_size(last, height);
            *out = (LineRange){last - count + 1, count};
            best = score;
        }
    }
    return best != INT64_MIN;
}
