/* The tools that run commands and manage background processes. */
#include "services/driver/sandboxes/shell.h"
#include "services/driver/tools/tool.h"

#include <inttypes.h>

#define LISTING_MAX_BYTES (256 * KIB)
#define COMMAND_SHOWN_BYTES 200
#define LOG_SHOWN_BYTES (16 * KIB)

static bool start_in_background(const ToolCall *call, const char *line, ToolResult *result,
                                Error *err) {
    SpawnResult process;
    if (!background_start_in(call->step, line, ERR_TOOL, &process, err)) {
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

bool tool_bash(const ToolCall *call, ToolResult *result, Error *err) {
    const char *line = command_line(call, err);
    if (!line) {
        return false;
    }
    if (json_is_true(json_at(call->arguments, "background"))) {
        return start_in_background(call, line, result, err);
    }
    int64_t timeout_s = min_int(json_int_at(call->arguments, "timeout_s"), COMMAND_MAX_TIMEOUT_S);
    timeout_s = timeout_s ? timeout_s : COMMAND_DEFAULT_TIMEOUT_S;
    SCOPED(Broadcast) broadcast = {call->step, call->id};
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

/* Takes the six fields that process.sh prints of one. */
static void describe(const ToolCall *call, Slice *fields, Buf *out) {
    Slice id = slice_split(fields, '\0');
    Slice status = slice_split(fields, '\0');
    Slice code = slice_split(fields, '\0');
    Slice pid = slice_split(fields, '\0');
    slice_split(fields, '\0');
    Slice command = scrub(call->step->keyring->redactor, call->arena, slice_split(fields, '\0'));
    buf_printf(out, "%.*s (pid %.*s) %.*s%s%.*s: %.*s\n", SLICE_ARG(id), SLICE_ARG(pid),
               SLICE_ARG(status), code.len ? " with code " : "", SLICE_ARG(code),
               SLICE_ARG(utf8_head(slice_first_line(command), COMMAND_SHOWN_BYTES)));
}

static bool ask(const ToolCall *call, Strings args, bool changes, Slice *out, Error *err) {
    Command command = script_command(call->arena, "process.sh", args);
    command.spec.keep_bytes = 2 * LISTING_MAX_BYTES;
    CommandExit exit;
    if (!(changes ? step_execute : step_inspect)(call->step, command, &exit, err) ||
        !exit_check(&exit, ERR_TOOL, err)) {
        return false;
    }
    *out = exit.out.head;
    return true;
}

/* All of them, if `id` is empty. */
static bool list(const ToolCall *call, const char *id, Buf *out, Error *err) {
    Slice fields;
    if (!ask(call, STRINGS("list"), false, &fields, err)) {
        return false;
    }
    while (fields.len) {
        size_t before = out->len;
        bool wanted = !*id || slice_is(slice_head(fields, slice_find(fields, S("\0"))), id);
        describe(call, &fields, out);
        buf_truncate(out, wanted ? out->len : before);
    }
    buf_add_text(out, out->len ? "" : "There are no background processes.");
    return true;
}

static bool show_output(const ToolCall *call, const char *id, Buf *out, Error *err) {
    const Scrubber *redactor = call->step->keyring->redactor;
    Slice log;
    /* The status first: the log of one that has ended is complete. */
    if (!list(call, id, out, err) ||
        !ask(call, STRINGS("log", id, SLICE_INT(LOG_SHOWN_BYTES).data), false, &log, err)) {
        return false;
    }
    if (log.len < LOG_SHOWN_BYTES) {
        buf_add(out, log.len ? log : S("[no output yet]"));
    } else {
        buf_printf(out, "[This is the end of " PROCESSES_PATH "/%s/log.]\n", id);
        scrub_tail(redactor, out, log);
    }
    return true;
}

static bool stop(const ToolCall *call, const char *id, Buf *out, Error *err) {
    Slice fields;
    bool stopped = ask(call, STRINGS("stop", id), true, &fields, err);
    if (stopped) {
        describe(call, &fields, out);
    }
    return stopped;
}

static bool act(const ToolCall *call, Buf *out, Error *err) {
    Slice action = json_slice_at(call->arguments, "action");
    const char *id = json_text_at(call->arguments, "id");
    bool stops = slice_is_any_case(action, "stop");
    if (slice_is_any_case(action, "list")) {
        return list(call, "", out, err);
    }
    if (!stops && !slice_is_any_case(action, "output")) {
        return fail(err, ERR_TOOL, "`action` must be list, output or stop");
    }
    if (!slice_starts_with(slice_of(id), S("proc_")) || !slice_is_word(slice_of(id), "_")) {
        return fail(err, ERR_TOOL, "`id` must be a process's, as in proc_abc; `list` shows them");
    }
    return stops ? stop(call, id, out, err) : show_output(call, id, out, err);
}

bool tool_process(const ToolCall *call, ToolResult *result, Error *err) {
    SCOPED(Buf) raw = {0};
    SCOPED(Buf) text = {0};
    if (!act(call, &raw, err)) {
        return false;
    }
    Slice clean = scrub(call->step->keyring->redactor, call->arena, buf_slice(&raw));
    overflow_show_ends(call, &(Kept){clean, .total_bytes = (int64_t)clean.len}, &text);
    result->output = arena_copy(call->arena, buf_slice(&text));
    return true;
}
