#include "services/driver/tools/tool.h"

bool tool_store(const ToolCall *call, Slice content, Error *err) {
    Command command = script_command(call->arena, "file.sh", STRINGS("store", tool_path(call)));
    command.input = content;
    command.spec.timeout_ms = MINUTE_MS;
    /* Once begun it is seen through, since killing it would leave half a file. */
    SCOPED(Shield) shield = fiber_shield();
    CommandExit exit;
    return visit_change(call->visit, command, &exit, err) && exit_check(&exit, ERR_TOOL, err);
}

bool tool_write(const ToolCall *call, ToolResult *result, Error *err) {
    Slice content = json_slice_at(call->arguments, "content");
    if (!tool_store(call, content, err)) {
        return false;
    }
    result->output =
        slice_of(arena_printf(call->arena, "Wrote %zu bytes to %s", content.len, tool_path(call)));
    return true;
}
