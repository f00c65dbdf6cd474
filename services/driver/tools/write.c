#include "services/driver/tools/tool.h"

/* The old file is read only if the content has a mark, which that may have had as well. */
static bool check_content(const ToolCall *call, Error *err) {
    if (tool_check_marks(call, "content", S(""), err)) {
        return true;
    }
    SCOPED(Buf) old = {0};
    return (tool_load(call, &old, err) || error_is(err, ERR_TOOL)) &&
           tool_check_marks(call, "content", buf_slice(&old), err);
}

bool tool_write(const ToolCall *call, ToolResult *result, Error *err) {
    Slice content = json_slice_at(call->arguments, "content");
    if ((!call->visit->resumed && !check_content(call, err)) || !tool_store(call, content, err)) {
        return false;
    }
    result->output =
        slice_of(arena_printf(call->arena, "Wrote %zu bytes to %s", content.len, tool_path(call)));
    return true;
}
