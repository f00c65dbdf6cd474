#include "services/driver/tools/replace.h"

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
    Slice ending; /* of the last line passed, or of the first line until then */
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
    return count == 1 || all ||
           fail(err, ERR_INVALID,
                "old_string occurs %zu times; include more of the lines around "
                "it, or set replace_all",
                count);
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
