#include "services/driver/tools/replace.h"

#include "common/base/arena.h"
#include "common/base/utf8.h"

#include <string.h>

static bool is_ascii(Slice text) {
    for (size_t i = 0; i < text.len; i++) {
        if ((unsigned char)text.data[i] >= 0x80) {
            return false;
        }
    }
    return true;
}

/* Only ASCII means the same in UTF-8 and in whatever encoding the file may have. */
static bool check_encoding(Slice content, Slice text, Error *err) {
    if (slice_starts_with(content, S("\xFF\xFE")) || slice_starts_with(content, S("\xFE\xFF"))) {
        return fail(err, ERR_INVALID,
                    "nothing was changed: the file is UTF-16, and this would put UTF-8 in it. "
                    "Change it with bash, converting with iconv");
    }
    if (!is_ascii(text) && !utf8_valid(content)) {
        return fail(err, ERR_INVALID,
                    "nothing was changed: the file is not UTF-8, so characters outside ASCII would "
                    "damage it. Edit only the ASCII parts, or find out its encoding and change it "
                    "with bash, converting with iconv");
    }
    return true;
}

/* In Shift-JIS, GBK and Big5, the second byte of a character can look like an ASCII one. */
static bool check_boundaries(Slice content, Slice text, Error *err) {
    if ((unsigned char)text.data[0] < '0' || utf8_valid(content)) {
        return true;
    }
    for (size_t at; (at = slice_find(content, text)) != NOT_FOUND;
         content = slice_skip(content, at + text.len)) {
        if (at && (unsigned char)content.data[at - 1] >= 0x80) {
            return fail(err, ERR_INVALID,
                        "nothing was changed: the file is not UTF-8, and old_string is found where "
                        "it may be the end of another character. Start old_string at a space, a "
                        "quote or a line's start");
        }
    }
    return true;
}

static void add_replacing(Buf *out, Slice source, Slice old_text, Slice new_text) {
    for (size_t at; (at = slice_find(source, old_text)) != NOT_FOUND;
         source = slice_skip(source, at + old_text.len)) {
        buf_add(out, slice_head(source, at));
        buf_add(out, new_text);
    }
    buf_add(out, source);
}

static Slice with_lf(Buf *storage, Slice text) {
    add_replacing(storage, text, S("\r\n"), S("\n"));
    return buf_slice(storage);
}

/* A walk through the original bytes, in steps measured in their LF form. */
typedef struct {
    Slice rest;
    Slice ending; /* The last line passed ended so, or until then the first line. */
} Cursor;

static Slice pass(Cursor *cursor, size_t count) {
    Slice start = cursor->rest;
    for (; count; count--) {
        bool crlf = cursor->rest.data[0] == '\r' && slice_starts_with(cursor->rest, S("\r\n"));
        if (crlf || cursor->rest.data[0] == '\n') {
            cursor->ending = crlf ? S("\r\n") : S("\n");
        }
        cursor->rest = slice_skip(cursor->rest, crlf ? 2 : 1);
    }
    return slice_head(start, start.len - cursor->rest.len);
}

static bool check_matches(Slice content, Slice text, bool all, Error *err) {
    size_t count = slice_count(content, text);
    if (count == 1) {
        /* One that overlaps the first leaves it just as unclear which is meant. */
        count += slice_contains(slice_skip(content, slice_find(content, text) + 1), text);
    }
    if (count == 0) {
        return fail(err, ERR_INVALID,
                    "old_string was not found; read the file, and copy the text "
                    "exactly, with its indentation");
    }
    if (count > 1 && !all) {
        return fail(err, ERR_INVALID,
                    "old_string occurs %zu times; include more of the lines around "
                    "it, or set replace_all",
                    count);
    }
    return check_boundaries(content, text, err);
}

static void replace_lines(Slice content, Slice plain, Slice old_text, Slice new_text, Buf *out) {
    /* What the two have in common at either end is kept as it is in the file. */
    size_t shared = min_size(old_text.len, new_text.len);
    size_t front = 0;
    size_t back = 0;
    while (front < shared && old_text.data[front] == new_text.data[front]) {
        front++;
    }
    while (front + back < shared &&
           old_text.data[old_text.len - back - 1] == new_text.data[new_text.len - back - 1]) {
        back++;
    }
    Slice inserted = slice_head(slice_skip(new_text, front), new_text.len - front - back);
    Slice first_line = slice_head(content, slice_find(content, S("\n")));
    Cursor cursor = {content, slice_ends_with(first_line, S("\r")) ? S("\r\n") : S("\n")};
    for (size_t at; (at = slice_find(plain, old_text)) != NOT_FOUND;) {
        buf_add(out, pass(&cursor, at + front));
        pass(&cursor, old_text.len - front - back);
        add_replacing(out, inserted, S("\n"), cursor.ending);
        buf_add(out, pass(&cursor, back));
        plain = slice_skip(plain, at + old_text.len);
    }
    buf_add(out, cursor.rest);
}

bool replace_text(Slice content, Slice old_text, Slice new_text, bool all, Buf *out, Error *err) {
    if (old_text.len == 0) {
        return fail(err, ERR_INVALID, "old_string is empty; to create a file, use write");
    }
    if (slice_equal(old_text, new_text)) {
        return fail(err, ERR_INVALID, "old_string and new_string are the same");
    }
    if (!check_encoding(content, old_text, err) || !check_encoding(content, new_text, err)) {
        return false;
    }
    SCOPED(Buf) content_lf = {0};
    SCOPED(Buf) old_lf = {0};
    SCOPED(Buf) new_lf = {0};
    if (slice_equal(with_lf(&old_lf, old_text), with_lf(&new_lf, new_text))) {
        /* The line endings are the very thing being changed. */
        if (!check_matches(content, old_text, all, err)) {
            return false;
        }
        add_replacing(out, content, old_text, new_text);
    } else {
        Slice plain = with_lf(&content_lf, content);
        if (!check_matches(plain, buf_slice(&old_lf), all, err)) {
            return false;
        }
        replace_lines(content, plain, buf_slice(&old_lf), buf_slice(&new_lf), out);
    }
    return !out->overflowed || fail(err, ERR_TOO_LARGE, "the file would grow too large");
}

/* A line of the new text, and how the old file ends such a line. */
typedef struct {
    Slice text;
    bool lf;
    bool crlf;
} NewLine;

static int compare_lines(const void *left, const void *right) {
    Slice a = ((const NewLine *)left)->text;
    Slice b = ((const NewLine *)right)->text;
    if (a.len != b.len) {
        return a.len < b.len ? -1 : 1;
    }
    return memcmp(a.data, b.data, a.len);
}

/* A line that the file had keeps its ending, and any other ends as the one before it does. */
static void add_with_endings(Buf *out, Slice content, Slice text) {
    SCOPED(Arena) arena = {0};
    size_t count = slice_count(text, S("\n"));
    NewLine *lines = arena_alloc(&arena, (count + 1) * sizeof *lines);
    Slice rest = text;
    for (size_t i = 0; i < count; i++) {
        lines[i] = (NewLine){slice_split(&rest, '\n')};
    }
    qsort(lines, count, sizeof *lines, compare_lines);
    bool crlf = slice_ends_with(slice_head(content, slice_find(content, S("\n"))), S("\r"));
    for (size_t ended = slice_count(content, S("\n")); ended; ended--) {
        NewLine old = {slice_split(&content, '\n')};
        bool had_cr = slice_take_suffix(&old.text, S("\r"));
        NewLine *same = bsearch(&old, lines, count, sizeof *lines, compare_lines);
        if (same) {
            *(had_cr ? &same->crlf : &same->lf) = true;
        }
    }
    for (size_t i = 0; i < count; i++) {
        const NewLine *line = bsearch(&(NewLine){slice_split(&text, '\n')}, lines, count,
                                      sizeof *lines, compare_lines);
        crlf = line->lf == line->crlf ? crlf : line->crlf;
        buf_add(out, line->text);
        buf_add(out, crlf ? S("\r\n") : S("\n"));
    }
    buf_add(out, text);
}

bool replace_whole(Slice content, Slice text, Buf *out, Error *err) {
    bool binary = slice_contains(content, S("\0"));
    if (!check_encoding(content, binary ? S("") : text, err)) {
        return false;
    }
    if (!binary && slice_take_prefix(&content, S(UTF8_BOM))) {
        slice_take_prefix(&text, S(UTF8_BOM));
        buf_add(out, S(UTF8_BOM));
    }
    /* Text with a CRLF of its own has the endings that its writer wants. */
    if (!binary && slice_contains(content, S("\r\n")) && !slice_contains(text, S("\r\n"))) {
        add_with_endings(out, content, text);
    } else {
        buf_add(out, text);
    }
    return true;
}
