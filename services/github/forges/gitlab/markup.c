#include "services/github/forges/gitlab/markup.h"

#include "common/base/buf.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#define FENCE_MIN_MARKS 3
#define FENCE_MAX_INDENT 3

static bool may_be_action(Slice line) {
    return line.len > 1 && line.data[0] == '/' &&
           (isalpha((unsigned char)line.data[1]) || (unsigned char)line.data[1] >= 0x80);
}

/*
 * An action must begin its line, so a space stops it. Versions of GitLab differ in what they take
 * for code, so code gets the space too. GitLab drops each CR before it looks.
 */
const char *gitlab_defuse_actions(const char *text, Arena *arena) {
    SCOPED(Buf) plain = {0};
    SCOPED(Buf) out = {0};
    EACH_PART (part, slice_of(text), '\r') {
        buf_add(&plain, part);
    }
    bool is_first = true;
    for (Slice rest = buf_slice(&plain); rest.len;) {
        Slice line = slice_split(&rest, '\n');
        Slice words = slice_trim(line);
        /* A space at the very start would not outlast a trim. */
        if (is_first && may_be_action(words)) {
            buf_add_byte(&out, '\\');
            line = words;
        } else if (may_be_action(line)) {
            buf_add_byte(&out, ' ');
        }
        is_first &= !words.len;
        buf_add(&out, line);
        buf_add_text(&out, rest.len || slice_ends_with(buf_slice(&plain), S("\n")) ? "\n" : "");
    }
    return arena_text(arena, buf_slice(&out));
}

static Slice run_of(Slice text, char mark) {
    size_t len = 0;
    while (len < text.len && text.data[len] == mark) {
        len++;
    }
    return slice_head(text, len);
}

/* Returns the marks with which a line opens or closes a block of code, or nothing. */
static Slice fence_of(Slice line) {
    line = slice_skip(line, min_size(run_of(line, ' ').len, FENCE_MAX_INDENT));
    Slice marks = run_of(line, slice_starts_with(line, S("~")) ? '~' : '`');
    bool is_span =
        slice_starts_with(line, S("`")) && slice_contains(slice_skip(line, marks.len), S("`"));
    return marks.len >= FENCE_MIN_MARKS && !is_span ? marks : S("");
}

/* Markdown takes as much indentation from a block's lines as its fence has, so one space is safe.
 */
const char *gitlab_line_note(const char *text, int64_t lines_above, Arena *arena) {
    const char *last_line = strrchr(text, '\n');
    Slice fence = fence_of(slice_of(last_line ? last_line + 1 : ""));
    Slice opener = slice_of(arena_printf(arena, "\n%.*ssuggestion\n", SLICE_ARG(fence)));
    Slice code = slice_of(text);
    size_t prose_len = NOT_FOUND;
    for (size_t at; fence.len && (at = slice_find(code, opener)) != NOT_FOUND;) {
        prose_len = (size_t)(code.data - text) + at;
        code = slice_skip(code, at + opener.len);
    }
    /* A block that was closed earlier is no suggestion, and what follows it is not code. */
    if (prose_len == NOT_FOUND || slice_find(code, fence) != code.len - fence.len) {
        return gitlab_defuse_actions(text, arena);
    }
    SCOPED(Buf) out = {0};
    buf_printf(&out, "%s\n %.*ssuggestion:-%" PRId64 "+0",
               gitlab_defuse_actions(arena_text(arena, (Slice){text, prose_len}), arena),
               SLICE_ARG(fence), lines_above);
    EACH_PART (line, code, '\n') {
        buf_printf(&out, "\n %.*s", SLICE_ARG(line));
    }
    return arena_text(arena, buf_slice(&out));
}
