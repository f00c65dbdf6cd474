/* The grep and glob tools, both on ripgrep. */
#include "services/driver/tools/glob.h"
#include "services/driver/tools/tool.h"

#include <string.h>

#define GLOB_MAX_BYTES (4 * KIB)

/* Where ripgrep's note on a line that it has cut short begins; else the line's length. */
static size_t note_start(Slice line) {
    size_t start = line.len;
    for (size_t from = 0, found;
         slice_ends_with(slice_trim(line), S("]")) &&
         (found = slice_find(slice_skip(line, from), S(" [... "))) != NOT_FOUND;
         from = start + 1) {
        start = from + found;
    }
    return start;
}

static Slice whole_lines(const ToolCall *call, Slice found) {
    const Scrubber *redactor = call->step->keyring->redactor;
    Arena *arena = call->arena;
    SCOPED(Buf) text = {0};
    bool more = found.len >= TOOL_RESULT_MAX_BYTES;
    while (slice_contains(found, S("\n"))) {
        Slice line = slice_split(&found, '\n');
        size_t note = note_start(line);
        utf8_repair(&text, (note < line.len ? redact_head : scrub)(redactor, arena,
                                                                   slice_head(line, note)));
        utf8_repair(&text, scrub(redactor, arena, slice_skip(line, note)));
        buf_add_byte(&text, '\n');
    }
    if (more || text.len > TOOL_TEXT_MAX_BYTES) {
        const char *last_end =
            memrchr(buf_text(&text), '\n', min_size(text.len, TOOL_TEXT_MAX_BYTES));
        buf_truncate(&text, last_end ? (size_t)(last_end + 1 - text.data) : 0);
        buf_add(&text, S("[there is more; narrow the pattern or the path]"));
    }
    return text.len ? arena_copy(arena, buf_slice(&text)) : S("No matches.");
}

static bool search(const ToolCall *call, const char *action, const char *regex, const char *path,
                   ToolResult *result, Error *err) {
    Command command = script_command(call->arena, "search.sh",
                                     STRINGS(action, SLICE_INT(TOOL_RESULT_MAX_BYTES).data, regex));
    if (*path) {
        strings_add(call->arena, &command.spec.argv, path);
    }
    command.spec.keep_bytes = 2 * TOOL_RESULT_MAX_BYTES;
    CommandExit exit;
    if (!step_inspect(call->step, command, &exit, err)) {
        return false;
    }
    /* ripgrep's own code is lost in the pipe, but it complains only when it cannot search. */
    exit.code |= exit.out.head.len == 0 && exit.err.head.len > 0;
    if (!exit_check(&exit, ERR_TOOL, err)) {
        return false;
    }
    result->output = whole_lines(call, exit.out.head);
    return true;
}

/* Returns "" for the workspace itself, so that results carry no "./". */
static const char *search_root(const ToolCall *call) {
    Slice path = slice_of(tool_path(call));
    while (path.len > 1 && slice_take_suffix(&path, S("/"))) {
    }
    return slice_is(path, ".") || slice_is(path, WORKSPACE_PATH) ? ""
                                                                 : arena_text(call->arena, path);
}

bool tool_grep(const ToolCall *call, ToolResult *result, Error *err) {
    return search(call, "content", json_text_at(call->arguments, "pattern"), search_root(call),
                  result, err);
}

bool tool_glob(const ToolCall *call, ToolResult *result, Error *err) {
    const char *root = search_root(call);
    Slice pattern = json_slice_at(call->arguments, "pattern");
    if (pattern.len > GLOB_MAX_BYTES || strlen(root) > GLOB_MAX_BYTES) {
        return fail(err, ERR_TOOL, "the pattern or path is over %ld bytes", GLOB_MAX_BYTES);
    }
    if (!*root && slice_take_prefix(&pattern, S(WORKSPACE_PATH "/"))) {
        pattern = slice_of(arena_printf(call->arena, "./%s", pattern.data));
    }
    if (slice_starts_with(pattern, S("/"))) {
        return fail(err, ERR_TOOL, "give the folder as `path`, and a pattern relative to it");
    }
    const char *prefix =
        !*root || text_equal(root, "/") ? root : arena_printf(call->arena, "%s/", root);
    SCOPED(Buf) regex = {0};
    glob_to_regex(&regex, slice_of(prefix), pattern);
    return search(call, "names", buf_text(&regex), root, result, err);
}
