/* The tool that runs commands. */
#include "services/driver/sandboxes/shell.h"
#include "services/driver/tools/processes.h"

#include <inttypes.h>

static void add_ending(Buf *text, const CommandExit *exit, int64_t timeout_s) {
    buf_add_text(text, text->len && !slice_ends_with(buf_slice(text), S("\n")) ? "\n" : "");
    if (text_equal(exit->ending, ENDING_TIMED_OUT)) {
        buf_printf(text, "[timed out after %" PRId64 " s, and was killed]", timeout_s);
    } else if (text_equal(exit->ending, ENDING_CANCELLED)) {
        buf_add(text, S("[cancelled, and was killed]"));
    } else {
        buf_printf(text, "[exit code %" PRId64 "]", exit->code);
    }
}

/* Returns the call's command, after a `cd` if it has a `cwd`. */
static const char *command_line(const ToolCall *call, Error *err) {
    const char *line = json_text_at(call->arguments, "command");
    const char *cwd = path_spelled_out(json_text_at(call->arguments, "cwd"), call->arena);
    if (!*cwd || call->step->resumed) {
        return line;
    }
    CommandExit exit;
    if (!step_inspect(call->step, script_command(call->arena, "file.sh", STRINGS("folder", cwd)),
                      &exit, err) ||
        !exit_check_path(call, &exit, cwd, err)) {
        return NULL;
    }
    SCOPED(Buf) quoted = {0};
    shell_quote(&quoted, slice_of(cwd));
    return arena_printf(call->arena, "cd %s%s || exit; %s", *cwd == '/' ? "" : "./",
                        buf_text(&quoted), line);
}

static bool run_in_foreground(const ToolCall *call, const char *line, bool read_only,
                              ToolResult *result, Error *err) {
    int64_t timeout_s = min_int(json_int_at(call->arguments, "timeout_s"), COMMAND_MAX_TIMEOUT_S);
    timeout_s = timeout_s ? timeout_s : COMMAND_DEFAULT_TIMEOUT_S;
    SCOPED(Broadcast) broadcast = {call->step, call->id};
    Command command = shell_command(&broadcast, line, timeout_s);
    command.spec.keep_bytes = GUEST_KEEP_MAX_BYTES;
    command.spec.merge_outputs = true;
    CommandExit exit;
    if (!(read_only ? shell_run_read_only : shell_run)(&broadcast, command, &exit, err)) {
        return false;
    }
    SCOPED(Buf) text = {0};
    overflow_show_ends(call, &exit.out, &text);
    add_ending(&text, &exit, timeout_s);
    *result = (ToolResult){
        .output = arena_copy(call->arena, buf_slice(&text)),
        .is_error =
            exit.code != 0 || !text_empty(exit.limit) || !text_equal(exit.ending, ENDING_EXITED),
        .ending = exit.ending,
        .exit_code = exit.code,
    };
    return true;
}

static bool run(const ToolCall *call, bool read_only, ToolResult *result, Error *err) {
    bool background = json_is_true(json_at(call->arguments, "background"));
    if (background && read_only) {
        return fail(err, ERR_TOOL, "an explorer cannot start a background process");
    }
    if (!background && json_is_true(json_at(call->arguments, "tty"))) {
        return fail(err, ERR_TOOL, "`tty` goes only with `background`");
    }
    const char *line = command_line(call, err);
    if (!line) {
        return false;
    }
    return background ? process_launch(call, line, result, err)
                      : run_in_foreground(call, line, read_only, result, err);
}

bool tool_bash(const ToolCall *call, ToolResult *result, Error *err) {
    return run(call, false, result, err);
}

bool tool_read_only_bash(const ToolCall *call, ToolResult *result, Error *err) {
    return run(call, true, result, err);
}
