#include "services/driver/background.h"
#include "services/driver/output.h"
#include "services/driver/tools/overflow.h"

#include <inttypes.h>

static bool start_in_background(const ToolCall *call, const char *line, ToolResult *result,
                                Error *err) {
    SpawnResult process;
    if (!background_start_in(call->visit, line, ERR_TOOL, &process, err)) {
        return false;
    }
    result->output =
        slice_of(arena_printf(call->arena,
                              "Started as process %s (pid %" PRId64
                              "), with its output going to %s. The tool `process` stops it.",
                              process.id, process.pid, process.log_path));
    return true;
}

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

bool tool_bash(const ToolCall *call, ToolResult *result, Error *err) {
    const char *line = json_text_at(call->arguments, "command");
    if (json_is_true(json_at(call->arguments, "background"))) {
        return start_in_background(call, line, result, err);
    }
    int64_t timeout_s = min_int(json_int_at(call->arguments, "timeout_s"), COMMAND_MAX_TIMEOUT_S);
    timeout_s = timeout_s ? timeout_s : COMMAND_DEFAULT_TIMEOUT_S;
    SCOPED(Broadcast) broadcast = {call->visit, call->id};
    Command command = shell_command(&broadcast, line, timeout_s);
    command.spec.keep_bytes = GUEST_KEEP_MAX_BYTES;
    command.spec.merge_outputs = true;
    CommandExit exit;
    if (!shell_run(&broadcast, command, &exit, err)) {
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
