#include "common/io/offload.h"
#include "services/driver/tools/replace.h"
#include "services/driver/tools/tool.h"

typedef struct {
    Slice content;
    Buf before;
    Buf after;
} Write;

static void write_free(Write *write) {
    buf_free(&write->before);
    buf_free(&write->after);
}
DEFINE_SCOPED(Write, write_free)

static bool replace(void *arg, Error *err) {
    Write *write = arg;
    return replace_whole(buf_slice(&write->before), write->content, &write->after, err);
}

static bool plan(const ToolCall *call, Write *write, Error *err) {
    if (!tool_load(call, &write->before, err)) {
        /* A file that is absent, or that the model cannot have read, has no form to keep. */
        if (!error_is(err, ERR_TOOL) && !error_is(err, ERR_TOO_LARGE)) {
            return false;
        }
        buf_truncate(&write->before, 0);
    }
    return tool_check_marks(call, "content", buf_slice(&write->before), err) &&
           (offload(replace, write, err) ||
            fail(err, ERR_TOOL, "%s: %s", tool_path(call), err->message));
}

bool tool_write(const ToolCall *call, ToolResult *result, Error *err) {
    SCOPED(Write) write = {json_slice_at(call->arguments, "content")};
    if ((!call->visit->resumed && !plan(call, &write, err)) ||
        !tool_store(call, buf_slice(&write.after), err)) {
        return false;
    }
    const char *kept = write.after.len > write.content.len
                           ? ", keeping the file's CRLF line endings or byte order mark"
                           : "";
    result->output =
        slice_of(arena_printf(call->arena, "Wrote %zu bytes to %s%s",
                              max_size(write.after.len, write.content.len), tool_path(call), kept));
    return true;
}
