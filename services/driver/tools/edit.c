#include "common/io/offload.h"
#include "services/driver/tools/replace.h"
#include "services/driver/tools/tool.h"

typedef struct {
    const json_t *arguments;
    Buf before;
    Buf after;
} Edit;

static void edit_free(Edit *edit) {
    buf_free(&edit->before);
    buf_free(&edit->after);
}
DEFINE_SCOPED(Edit, edit_free)

static bool replace(void *arg, Error *err) {
    Edit *edit = arg;
    return replace_text(buf_slice(&edit->before), json_slice_at(edit->arguments, "old_string"),
                        json_slice_at(edit->arguments, "new_string"),
                        json_is_true(json_at(edit->arguments, "replace_all")), &edit->after, err);
}

static bool plan(const ToolCall *call, Edit *edit, Error *err) {
    return tool_load(call, &edit->before, err) &&
           tool_check_marks(call, "old_string", buf_slice(&edit->before), err) &&
           tool_check_marks(call, "new_string", buf_slice(&edit->before), err) &&
           (offload(replace, edit, err) ||
            fail(err, ERR_TOOL, "%s: %s", tool_path(call), err->message));
}

bool tool_edit(const ToolCall *call, ToolResult *result, Error *err) {
    SCOPED(Edit) edit = {call->arguments, .after.limit = 2 * TOOL_FILE_MAX_BYTES};
    if ((!call->visit->resumed && !plan(call, &edit, err)) ||
        !tool_store(call, buf_slice(&edit.after), err)) {
        return false;
    }
    result->output = slice_of(arena_printf(call->arena, "Edited %s", tool_path(call)));
    return true;
}
