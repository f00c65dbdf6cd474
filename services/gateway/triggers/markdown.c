#include "services/gateway/triggers/markdown.h"

#include "common/base/buf.h"

#define OPENER S("<!--")
#define CLOSER S("-->")

static bool is_fence(Slice line) {
    line = slice_trim(line);
    return slice_starts_with(line, S("~~~")) ||
           (slice_starts_with(line, S("```")) && !slice_contains(slice_skip(line, 3), S("```")));
}

/* Where its last comment can end. */
static const char *last_closer(Slice text) {
    while (text.len && !slice_ends_with(text, CLOSER)) {
        text.len--;
    }
    return text.data + text.len;
}

/* Returns whether a comment is still open. One that never closes counts only at a line's start. */
static bool add_shown(Buf *out, Slice line, bool hidden, const char *limit) {
    const char *start = slice_trim(line).data;
    while (line.len) {
        size_t length = 1;
        if (hidden) {
            hidden = !slice_take_prefix(&line, CLOSER);
            line = slice_skip(line, hidden);
            continue;
        }
        if ((line.data == start || line.data < limit) && slice_take_prefix(&line, OPENER)) {
            hidden = true;
            continue;
        }
        if (line.data[0] == '`') {
            size_t code = slice_find(slice_skip(line, 1), S("`"));
            length = code == NOT_FOUND ? 1 : code + 2;
        }
        buf_add(out, slice_head(line, length));
        line = slice_skip(line, length);
    }
    return hidden;
}

Slice markdown_shown(Slice text, Arena *arena) {
    SCOPED(Buf) shown = {0};
    const char *limit = last_closer(text);
    bool fenced = false;
    bool hidden = false;
    while (text.len) {
        size_t end = slice_find(text, S("\n"));
        Slice line = end == NOT_FOUND ? text : slice_head(text, end + 1);
        text = slice_skip(text, line.len);
        fenced ^= !hidden && is_fence(line);
        if (fenced) {
            buf_add(&shown, line);
        } else {
            hidden = add_shown(&shown, line, hidden, limit);
        }
    }
    return arena_copy(arena, buf_slice(&shown));
}

static bool prose_mentions(Slice prose, Slice name) {
    for (size_t at = 0; at < prose.len; at++) {
        Slice rest = slice_skip(prose, at + 1);
        if (prose.data[at] != '@' || (at && slice_is_word((Slice){prose.data + at - 1, 1}, "_/")) ||
            !slice_is_any_case(slice_head(rest, name.len), name.data)) {
            continue;
        }
        Slice after = slice_head(slice_skip(rest, name.len), 1);
        if (!after.len || !slice_is_word(after, "-_/")) {
            return true;
        }
    }
    return false;
}

bool text_mentions(Slice text, const char *name) {
    Slice wanted = slice_of(name);
    slice_take_prefix(&wanted, S("@"));
    SCOPED(Arena) arena = {0};
    text = markdown_shown(text, &arena);
    bool fenced = false;
    while (text.len) {
        Slice line = slice_split(&text, '\n');
        bool indented = slice_starts_with(line, S("    ")) || slice_starts_with(line, S("\t"));
        line = slice_trim(line);
        fenced ^= is_fence(line);
        if (fenced || indented || slice_starts_with(line, S(">"))) {
            continue;
        }
        for (; line.len; slice_split(&line, '`')) {
            if (prose_mentions(slice_split(&line, '`'), wanted)) {
                return true;
            }
        }
    }
    return false;
}
