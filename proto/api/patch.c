#include "proto/api/patch.h"

#include "common/base/utf8.h"

#include <limits.h>

#define BEGIN "*** Begin Patch"
#define END "*** End Patch"
#define ADD "*** Add File: "
#define DELETE "*** Delete File: "
#define UPDATE "*** Update File: "
#define MOVE "*** Move to: "
#define END_OF_FILE "*** End of File"
#define QUOTED_MAX_BYTES 80
#define ANCHORS_MAX 16

const char PATCH_GRAMMAR[] =
    "start: \"" BEGIN "\" LF file+ \"" END "\" LF?\n"
    "file: \"" ADD "\" path (\"+\" rest)*\n"
    "  | \"" DELETE "\" path\n"
    "  | \"" UPDATE "\" path (\"" MOVE "\" path)? hunks?\n"
    "hunks: ((\"@@\" | \" \" | \"-\" | \"+\") rest)+ (\"" END_OF_FILE "\" LF)?\n"
    "path: /.+/ LF\n"
    "rest: /.+/? LF\n"
    "%import common.LF\n";

typedef struct {
    Slice line; /* This is the line that comes next. After the last line, its `data` is NULL. */
    Slice rest;
    size_t number;
    size_t hunks;
    Arena *arena;
} Parser;

static void advance(Parser *parser) {
    parser->line = parser->rest.len ? slice_split(&parser->rest, '\n') : (Slice){0};
    slice_take_suffix(&parser->line, S("\r"));
    parser->number++;
}

static bool fail_at_line(const Parser *parser, const char *expected, Error *err) {
    return fail(err, ERR_INVALID, "line %zu of the patch, `%.*s`, %s", parser->number,
                SLICE_ARG(utf8_head_of_words(parser->line, QUOTED_MAX_BYTES)), expected);
}

static bool at_marker(const Parser *parser) {
    return !parser->line.data || slice_starts_with(parser->line, S("*** "));
}

/* An empty line inside a hunk is context that has lost its space. At a hunk's end it is padding. */
static size_t skip_empty_lines(Parser *parser) {
    size_t count = 0;
    for (; parser->line.data && parser->line.len == 0; count++) {
        advance(parser);
    }
    return count;
}

static bool take_path(Parser *parser, Slice marker, const char **out, Error *err) {
    Slice path = slice_trim(slice_skip(parser->line, marker.len));
    if (path.len == 0 || path.len >= PATH_MAX || slice_contains(path, S("\0"))) {
        return fail_at_line(parser, "names no usable path", err);
    }
    *out = arena_text(parser->arena, path);
    advance(parser);
    return true;
}

static void add_line(Buf *text, Slice line) {
    buf_add(text, line);
    buf_add_byte(text, '\n');
}

static bool take_content(Parser *parser, Slice *out, Error *err) {
    SCOPED(Buf) content = {0};
    for (size_t empty = skip_empty_lines(parser); !at_marker(parser);
         empty = skip_empty_lines(parser)) {
        if (!slice_starts_with(parser->line, S("+"))) {
            return fail_at_line(parser, "is part of a new file, so it must begin with +", err);
        }
        for (; empty; empty--) {
            add_line(&content, S(""));
        }
        add_line(&content, slice_skip(parser->line, 1));
        advance(parser);
    }
    *out = arena_copy(parser->arena, buf_slice(&content));
    return true;
}

static bool at_anchor(const Parser *parser) {
    return slice_starts_with(parser->line, S("@@"));
}

static void take_anchors(Parser *parser, PatchHunk *hunk) {
    for (; at_anchor(parser) && hunk->anchors.count < ANCHORS_MAX; advance(parser)) {
        Slice anchor = slice_trim(slice_skip(parser->line, 2));
        /* The header of a unified diff has only guessed numbers to offer. */
        if (anchor.len && !wildcard_matches(S("-* +* @@*"), anchor)) {
            *ARRAY_PUSH(parser->arena, &hunk->anchors) = anchor;
        }
    }
}

static bool take_hunk(Parser *parser, PatchHunk *hunk, Error *err) {
    SCOPED(Buf) old_text = {0};
    SCOPED(Buf) new_text = {0};
    take_anchors(parser, hunk);
    for (size_t empty = skip_empty_lines(parser); !at_marker(parser) && !at_anchor(parser);
         empty = skip_empty_lines(parser)) {
        char sign = parser->line.data[0];
        if (sign != ' ' && sign != '-' && sign != '+') {
            return fail_at_line(parser, "must begin with a space, - or +", err);
        }
        for (; empty; empty--) {
            add_line(&old_text, S(""));
            add_line(&new_text, S(""));
        }
        if (sign != '+') {
            add_line(&old_text, slice_skip(parser->line, 1));
        }
        if (sign != '-') {
            add_line(&new_text, slice_skip(parser->line, 1));
        }
        advance(parser);
    }
    hunk->old_text = arena_copy(parser->arena, buf_slice(&old_text));
    hunk->new_text = arena_copy(parser->arena, buf_slice(&new_text));
    hunk->ends_file = slice_is(slice_trim(parser->line), END_OF_FILE);
    if (hunk->ends_file) {
        advance(parser);
        skip_empty_lines(parser);
    }
    return true;
}

static bool take_update(Parser *parser, PatchFile *file, Error *err) {
    if (slice_starts_with(parser->line, S(MOVE)) &&
        !take_path(parser, S(MOVE), &file->moved_to, err)) {
        return false;
    }
    skip_empty_lines(parser);
    while (!at_marker(parser)) {
        if (++parser->hunks > PATCH_HUNKS_MAX) {
            return fail(err, ERR_INVALID, "the patch has over %d hunks", PATCH_HUNKS_MAX);
        }
        if (!take_hunk(parser, ARRAY_PUSH(parser->arena, &file->hunks), err)) {
            return false;
        }
    }
    if (file->hunks.count == 0 && !file->moved_to) {
        return fail(err, ERR_INVALID, "the update of %s has no hunk", file->path);
    }
    return true;
}

static bool take_file(Parser *parser, PatchFile *file, Error *err) {
    if (slice_starts_with(parser->line, S(ADD))) {
        file->action = PATCH_ADD;
        return take_path(parser, S(ADD), &file->path, err) &&
               take_content(parser, &file->content, err);
    }
    if (slice_starts_with(parser->line, S(DELETE))) {
        file->action = PATCH_DELETE;
        return take_path(parser, S(DELETE), &file->path, err);
    }
    if (slice_starts_with(parser->line, S(UPDATE))) {
        file->action = PATCH_UPDATE;
        return take_path(parser, S(UPDATE), &file->path, err) && take_update(parser, file, err);
    }
    return fail_at_line(parser, "must begin with `" ADD "`, `" DELETE "` or `" UPDATE "`", err);
}

bool patch_parse(Slice text, Arena *arena, PatchFiles *out, Error *err) {
    text = slice_trim(text);
    if (!slice_is(slice_trim(slice_split(&text, '\n')), BEGIN)) {
        return fail(err, ERR_INVALID, "the first line of the patch must be `" BEGIN "`");
    }
    /* A patch that was cut short must not be applied as far as it goes. */
    if (!slice_take_suffix(&text, S(END)) || (text.len && !slice_ends_with(text, S("\n")))) {
        return fail(err, ERR_INVALID, "the last line of the patch must be `" END "`");
    }
    Parser parser = {.rest = text, .number = 1, .arena = arena};
    PatchFiles files = {0};
    advance(&parser);
    for (skip_empty_lines(&parser); parser.line.data; skip_empty_lines(&parser)) {
        if (files.count == PATCH_FILES_MAX) {
            return fail(err, ERR_INVALID, "the patch has over %d files", PATCH_FILES_MAX);
        }
        if (!take_file(&parser, ARRAY_PUSH(arena, &files), err)) {
            return false;
        }
    }
    if (files.count == 0) {
        return fail(err, ERR_INVALID, "the patch names no file");
    }
    *out = files;
    return true;
}

Slice patch_paths(Slice text, Arena *arena) {
    PatchFiles files = {0};
    SCOPED(Buf) paths = {0};
    patch_parse(text, arena, &files, IGNORE_ERROR);
    EACH (file, files) {
        buf_printf(&paths, "%s%s", paths.len ? " " : "", file->path);
        if (file->moved_to) {
            buf_printf(&paths, " %s", file->moved_to);
        }
    }
    return arena_copy(arena, buf_slice(&paths));
}
