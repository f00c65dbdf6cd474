/* What the tools that change a file share. */
#include "services/driver/tools/tool.h"

bool tool_load(const ToolCall *call, Buf *content, Error *err) {
    const char *path = tool_path(call);
    Command command = script_command(call->arena, "file.sh", STRINGS("load", path));
    CommandExit exit;
    if (!visit_load(call->visit, command, TOOL_FILE_MAX_BYTES, content, &exit, err)) {
        return error_wrap(err, "%s", path);
    }
    return exit_check(&exit, ERR_TOOL, err);
}

bool tool_check_marks(const ToolCall *call, const char *argument, Slice file, Error *err) {
    const char *name = keyring_added_mark(
        call->visit->keyring, json_slice_at(call->arguments, argument), file, call->arena);
    return !name ||
           fail(err, ERR_TOOL,
                "nothing was changed: %s holds the value of the secret %s, or the mark that you "
                "are shown in its place, and neither can be matched or written. Edit the text "
                "around it, or refer to the secret by its name",
                argument, name);
}

bool tool_store(const ToolCall *call, Slice content, Error *err) {
    const char *bytes = arena_printf(call->arena, "%zu", content.len);
    Command command =
        script_command(call->arena, "file.sh", STRINGS("store", tool_path(call), bytes));
    command.input = content;
    command.spec.timeout_ms = MINUTE_MS;
    /* Once begun it is seen through, since killing it would leave half a file. */
    SCOPED(Shield) shield = fiber_shield();
    CommandExit exit;
    return visit_change(call->visit, command, &exit, err) && exit_check(&exit, ERR_TOOL, err);
}
