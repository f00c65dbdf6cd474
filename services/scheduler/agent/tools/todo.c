/* The list is kept nowhere but in the conversation, which a compaction takes it from, and the log.
 */
#include "services/scheduler/agent/tools/tool.h"

#define TODOS_MAX 50
#define TODO_MAX_BYTES 300

static bool start(const ToolUse *use, Error *err) {
    const json_t *given = json_at(use->arguments, "todos");
    OWNED(json_t) todos = json_array();
    int done = 0;
    if (json_array_size(given) > TODOS_MAX) {
        return fail(err, ERR_INVALID, "a list has at most %d steps", TODOS_MAX);
    }
    for (size_t i = 0; i < json_array_size(given); i++) {
        const json_t *todo = json_array_get(given, i);
        Slice content = slice_trim(json_slice_at(todo, json_is_string(todo) ? "" : "content"));
        const char *status = json_at(todo, "status") ? json_text_at(todo, "status") : "pending";
        bool completed = text_equal(status, "completed");
        if (!content.len || content.len > TODO_MAX_BYTES ||
            !(completed || text_equal(status, "pending") || text_equal(status, "in_progress"))) {
            return fail(err, ERR_INVALID,
                        "step %zu needs a `content` of up to %d bytes, and a `status` of pending, "
                        "in_progress or completed",
                        i + 1, TODO_MAX_BYTES);
        }
        done += completed;
        json_array_append_new(
            todos, json_pack("{so ss}", "content", json_text(content), "status", status));
    }
    const char *output =
        arena_printf(use->flow->arena, "Noted: %d of %zu done.", done, json_array_size(todos));
    flow_event(use->flow, "todos.updated", json_pack("{sO}", "todos", todos));
    call_finish(use->flow, use->call, (ToolResult){slice_of(output)});
    return true;
}

const AgentTool agent_tool_todo_write = {.start = start};
