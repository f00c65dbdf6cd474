/* The grep and glob tools, both on ripgrep, and the search for a path that was mistyped. */
#include "common/io/offload.h"
#include "services/driver/tools/glob.h"
#include "services/driver/tools/near_paths.h"
#include "services/driver/tools/tool.h"

#include <string.h>

#define GLOB_MAX_BYTES (4 * KIB)
#define FLOOD_SHOWN_BYTES (8 * KIB)
#define CONTEXT_MAX_LINES 1000
#define LISTING_MAX_BYTES (8 * MIB)
#define NO_SUCH_PATH_CODE 44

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
        slice_take_suffix(&line, S("\r"));
        size_t note = note_start(line);
        utf8_repair(&text, (note < line.len ? redact_head : scrub)(redactor, arena,
                                                                   slice_head(line, note)));
        utf8_repair(&text, scrub(redactor, arena, slice_skip(line, note)));
        buf_add_byte(&text, '\n');
    }
    if (more || text.len > TOOL_TEXT_MAX_BYTES) {
        const char *last_end =
            memrchr(buf_text(&text), '\n', min_size(text.len, FLOOD_SHOWN_BYTES));
        buf_truncate(&text, last_end ? (size_t)(last_end + 1 - text.data) : 0);
        buf_add(&text, S("[there is much more; narrow the pattern or the path]"));
    }
    return text.len ? arena_copy(arena, buf_slice(&text)) : S("No matches.");
}

typedef struct {
    Buf listing;
    Slice wanted;
    Arena arena;
    Strings found;
} Guess;

static void guess_free(Guess *guess) {
    buf_free(&guess->listing);
    arena_free(&guess->arena);
}
DEFINE_SCOPED(Guess, guess_free)

static bool guess_paths(void *arg, Error *err) {
    Guess *guess = arg;
    guess->found = near_paths(buf_slice(&guess->listing), guess->wanted, &guess->arena);
    return true;
}

bool exit_check_path(const ToolCall *call, const CommandExit *exit, const char *path, Error *err) {
    if (exit_check(exit, ERR_TOOL, err)) {
        return true;
    }
    if (exit->code != NO_SUCH_PATH_CODE) {
        return false;
    }
    SCOPED(Guess) guess = {.wanted = slice_of(path)};
    Command command = script_command(call->arena, "search.sh",
                                     STRINGS("names", SLICE_INT(LISTING_MAX_BYTES).data, "", ""));
    command.spec.timeout_ms = 10 * SECOND_MS;
    if (step_load(call->step, command, LISTING_MAX_BYTES, &guess.listing, &(CommandExit){0},
                  IGNORE_ERROR)) {
        offload(guess_paths, &guess, IGNORE_ERROR);
    }
    SCOPED(Buf) names = {0};
    EACH (name, guess.found) {
        buf_add_text(&names, names.len ? " or " : "");
        buf_add(&names, scrub(call->step->keyring->redactor, call->arena, slice_of(*name)));
    }
    if (names.len) {
        fail(err, ERR_TOOL, "%s; did you mean %s?", err->message, buf_text(&names));
    }
    return false;
}

static bool search(const ToolCall *call, const char *action, const char *root, const char *filter,
                   Strings options, ToolResult *result, Error *err) {
    Command command = script_command(
        call->arena, "search.sh",
        STRINGS(action, arena_printf(call->arena, "%ld", TOOL_RESULT_MAX_BYTES), root, filter));
    strings_extend(call->arena, &command.spec.argv, options);
    command.spec.keep_bytes = 2 * TOOL_RESULT_MAX_BYTES;
    CommandExit exit;
    if (!step_inspect(call->step, command, &exit, err)) {
        return false;
    }
    /* ripgrep's own code is lost in the pipe, but it complains only when it cannot search. */
    exit.code += exit.code == 0 && exit.out.head.len == 0 && exit.err.head.len > 0;
    if (!exit_check_path(call, &exit, root, err)) {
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

/* Gives the FILTER of search.sh for the glob in that argument. */
static const char *filter_from(const ToolCall *call, const char *argument, Error *err) {
    const char *root = search_root(call);
    Slice pattern = json_slice_at(call->arguments, argument);
    if (pattern.len == 0) {
        return "";
    }
    if (pattern.len > GLOB_MAX_BYTES || strlen(root) > GLOB_MAX_BYTES) {
        fail(err, ERR_TOOL, "the %s or path is over %ld bytes", argument, GLOB_MAX_BYTES);
        return NULL;
    }
    SCOPED(Buf) filter = {0};
    buf_add_text(&filter, slice_take_prefix(&pattern, S("!")) ? "!" : "");
    if (!*root && slice_take_prefix(&pattern, S(WORKSPACE_PATH "/"))) {
        pattern = slice_of(arena_printf(call->arena, "./%s", pattern.data));
    }
    if (slice_starts_with(pattern, S("/"))) {
        fail(err, ERR_TOOL, "give the folder as `path`, and a %s relative to it", argument);
        return NULL;
    }
    const char *prefix =
        !*root || text_equal(root, "/") ? root : arena_printf(call->arena, "%s/", root);
    glob_to_regex(&filter, slice_of(prefix), pattern);
    return arena_text(call->arena, buf_slice(&filter));
}

bool tool_grep(const ToolCall *call, ToolResult *result, Error *err) {
    const json_t *arguments = call->arguments;
    const char *filter = filter_from(call, "glob", err);
    int64_t context = min_int(json_int_at(arguments, "context"), CONTEXT_MAX_LINES);
    Strings options = {0};
    strings_extend(call->arena, &options, STRINGS("--regexp", json_text_at(arguments, "pattern")));
    if (json_is_true(json_at(arguments, "ignore_case"))) {
        strings_add(call->arena, &options, "--ignore-case");
    }
    if (json_is_true(json_at(arguments, "names_only"))) {
        strings_add(call->arena, &options, "--files-with-matches");
    } else if (context) {
        strings_add(call->arena, &options, arena_printf(call->arena, "--context=%d", (int)context));
    }
    return filter && search(call, "content", search_root(call), filter, options, result, err);
}

bool tool_glob(const ToolCall *call, ToolResult *result, Error *err) {
    const char *filter = filter_from(call, "pattern", err);
    return filter && search(call, "names", search_root(call), filter, (Strings){0}, result, err);
}
