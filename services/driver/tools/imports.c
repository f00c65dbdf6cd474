#include "services/driver/tools/imports.h"

#include <string.h>

#define IMPORT_MAX_BYTES 300

static bool is_one_of(char byte, const char *set) {
    return byte && strchr(set, byte);
}

/* Takes the path after an @, in which a space has a backslash before it. */
static void take_import(Slice *line, Slice folder, Arena *arena, Strings *paths) {
    SCOPED(Buf) word = {0};
    while (line->len && line->data[0] && !is_one_of(line->data[0], " \t`")) {
        *line = slice_skip(*line, slice_starts_with(*line, S("\\ ")));
        buf_add_byte(&word, line->data[0]);
        *line = slice_skip(*line, 1);
    }
    Slice name = slice_head(buf_slice(&word), slice_find(buf_slice(&word), S("#")));
    while (name.len && is_one_of(name.data[name.len - 1], ".,;:!?)*_\"'")) {
        name.len--;
    }
    if (name.len == 0 || name.len > IMPORT_MAX_BYTES || paths->count == IMPORTS_MAX) {
        return;
    }
    Slice base = slice_starts_with(name, S("/")) ? S("") : folder;
    const char *path = arena_printf(arena, "%.*s%.*s", SLICE_ARG(base), SLICE_ARG(name));
    if (!strings_have(*paths, path)) {
        strings_add(arena, paths, path);
    }
}

static Slice leading_run(Slice text, char byte) {
    size_t count = 0;
    while (count < text.len && text.data[count] == byte) {
        count++;
    }
    return slice_head(text, count);
}

static void search_line(Slice line, Slice folder, Arena *arena, Strings *paths) {
    for (bool at_word = true; line.len;) {
        char byte = line.data[0];
        Slice ticks = leading_run(line, '`');
        line = slice_skip(line, max_size(ticks.len, 1));
        size_t closing = ticks.len ? slice_find(line, ticks) : NOT_FOUND;
        if (closing != NOT_FOUND) {
            line = slice_skip(line, closing + ticks.len);
        } else if (byte == '@' && at_word) {
            take_import(&line, folder, arena, paths);
        }
        at_word = is_one_of(byte, " \t(*");
    }
}

void imports_find(Slice path, Slice text, Arena *arena, Strings *paths) {
    const char *slash = memrchr(path.data, '/', path.len);
    Slice folder = slice_head(path, slash ? (size_t)(slash + 1 - path.data) : 0);
    for (Slice fence = {0}; text.len;) {
        Slice line = slice_trim(slice_split(&text, '\n'));
        Slice run = leading_run(line, slice_starts_with(line, S("~")) ? '~' : '`');
        if (fence.len) {
            fence = run.len == line.len && slice_starts_with(run, fence) ? (Slice){0} : fence;
        } else if (run.len >= 3 && !slice_contains(slice_skip(line, run.len), S("`"))) {
            fence = run;
        } else {
            search_line(line, folder, arena, paths);
        }
    }
}
