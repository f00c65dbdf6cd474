/* What the tools that change a file share. */
#include "common/io/offload.h"
#include "services/driver/tools/tool.h"

typedef struct {
    const ToolCall *call;
    const char *argument;
    Slice file;
} MarkCheck;

bool tool_load(const ToolCall *call, Buf *content, Error *err) {
    const char *path = tool_path(call);
    Command command = script_command(call->arena, "file.sh", STRINGS("load", path));
    CommandExit exit;
    if (!visit_load(call->visit, command, TOOL_FILE_MAX_BYTES, content, &exit, err)) {
        return error_wrap(err, "%s", path);
    }
    return exit_check(&exit, ERR_TOOL, err);
}

static bool check_marks(void *arg, Error *err) {
    const MarkCheck *check = arg;
    Slice text = json_slice_at(check->call->arguments, check->argument);
    const char *name = keyring_added_mark(check->call->visit->keyring, text, check->file);
    return !name ||
           fail(err, ERR_TOOL,
                "nothing was changed: %s holds the value of the secret %s, or the mark that you "
                "are shown in its place, and neither can be matched or written. Edit the text "
                "around it, or refer to the secret by its name",
                check->argument, name);
}

bool tool_check_marks(const ToolCall *call, const char *argument, Slice file, Error *err) {
    return offload(check_marks, &(MarkCheck){call, argument, file}, err);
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
    if (!visit_change(call->visit, command, &exit, err)) {
        return visit_blame_disk(call->visit, err);
    }
    return exit_check(&exit, ERR_TOOL, err);
}
