#include "services/driver/tools/editing/splice.h"

void line_ranges_add(LineRanges *ranges, LineRange range) {
    if (ranges->count == LINE_RANGES_MAX) {
        ranges->more = true;
    } else {
        ranges->items[ranges->count++] = range;
    }
}

LineRange line_range_of(Slice text, Slice part) {
    Slice before = slice_head(text, (size_t)(part.data - text.data));
    slice_take_suffix(&part, S("\n"));
    return (LineRange){slice_count(before, S("\n")) + 1, slice_count(part, S("\n")) + 1};
}

void add_replacing(Buf *out, Slice source, Slice old_text, Slice new_text) {
    for (size_t at; (at = slice_find(source, old_text)) != NOT_FOUND;
         source = slice_skip(source, at + old_text.len)) {
        buf_add(out, slice_head(source, at));
        buf_add(out, new_text);
    }
    buf_add(out, source);
}

void splicer_free(Splicer *splicer) {
    buf_free(&splicer->plain);
}

Slice splicer_begin(Splicer *splicer, Slice content) {
    Slice first_line = slice_head(content, slice_find(content, S("\n")));
    splicer->rest = content;
    splicer->ending = slice_ends_with(first_line, S("\r")) ? S("\r\n") : S("\n");
    add_replacing(&splicer->plain, content, S("\r\n"), S("\n"));
    return buf_slice(&splicer->plain);
}

/* Moves on by `count` bytes of the plain form, and returns the file's own bytes for them. */
static Slice pass(Splicer *splicer, size_t count) {
    Slice start = splicer->rest;
    splicer->passed += count;
    for (; count; count--) {
        bool crlf = splicer->rest.data[0] == '\r' && slice_starts_with(splicer->rest, S("\r\n"));
        if (crlf || splicer->rest.data[0] == '\n') {
            splicer->ending = crlf ? S("\r\n") : S("\n");
        }
        splicer->rest = slice_skip(splicer->rest, crlf ? 2 : 1);
    }
    return slice_head(start, start.len - splicer->rest.len);
}

void splicer_replace(Splicer *splicer, Slice part, Slice text) {
    /* What the two have in common at either end is kept as it is in the file. */
    while (part.len && text.len && part.data[0] == text.data[0]) {
        part = (Slice){part.data + 1, part.len - 1};
        text = slice_skip(text, 1);
    }
    while (part.len && text.len && part.data[part.len - 1] == text.data[text.len - 1]) {
        part.len--;
        text.len--;
    }
    if (part.len == 0 && text.len == 0) {
        return;
    }
    Buf *out = splicer->out;
    size_t at = (size_t)(part.data - buf_text(&splicer->plain));
    buf_add(out, pass(splicer, at - splicer->passed));
    pass(splicer, part.len);
    size_t start = out->len;
    add_replacing(out, text, S("\n"), splicer->ending);
    if (!splicer->changed->more) {
        Slice written = buf_slice(out);
        line_ranges_add(splicer->changed,
                        line_range_of(written, (Slice){written.data + start, out->len - start}));
    }
}

bool splicer_end(Splicer *splicer, Error *err) {
    buf_add(splicer->out, splicer->rest);
    return !splicer->out->overflowed || fail(err, ERR_TOO_LARGE, "the file would grow too large");
}
