/* One of the model's tools, called by a user. It is no part of the conversation. */
#include "common/base/clock.h"
#include "proto/api/tools.h"
#include "proto/session/inputs.h"
#include "services/scheduler/workflows/sandbox/workspace.h"
#include "services/scheduler/workflows/workflows.h"

/* The longest command, and time for the clone and for the commands ahead of it. */
#define DEADLINE_MS (3 * HOUR_MS)

typedef struct {
    ToolInput input;
    int64_t restarts;
} ToolRun;

static const WireField FIELDS[] = {
    STRUCT_FIELD("input", ToolRun, input, WIRE_TOOL_INPUT),
    FIELD("restarts", ToolRun, restarts),
};
static const WireType STATE = WIRE_TYPE(ToolRun, FIELDS);

static json_t *result_json(const ToolResult *result) {
    bool exited = text_equal(result->ending, ENDING_EXITED);
    JsonMember members[] = {
        {"output", json_text(result->output)},
        {"is_error", json_boolean(result->is_error)},
        {"ending", json_text_or_null(result->ending)},
        {"exit_code", exited ? json_integer(result->exit_code) : json_null()},
    };
    return JSON_FROM(members);
}

static void advance(Flow *flow, void *state, const Input *input) {
    ToolRun *use = state;
    if (deadline_passed(flow, input) || workspace_recover(flow, input, &use->restarts) ||
        flow_pass_failure(flow, input)) {
        return;
    }
    if (input->kind == INPUT_START) {
        use->input = *(const ToolInput *)input->value;
        flow_event(flow, "tool.requested",
                   json_pack("{ss so?}", "tool", use->input.tool, "arguments",
                             json_parse(use->input.arguments, IGNORE_ERROR)));
        deadline_set(flow, DEADLINE_MS);
        workspace_prepare(flow, S(""));
    } else if (input->kind == INPUT_CHILD) {
        const ToolSpec *tool = tool_find((Strings){0}, use->input.tool, IGNORE_ERROR);
        ToolRequest request = {workspace_target(flow), flow->run_id, use->input.tool,
                               use->input.arguments};
        workspace_step(flow, &JOB_SANDBOX_TOOL, &request, !tool || tool->writes);
    } else if (input->kind == INPUT_STEP) {
        flow_succeed(flow, result_json(input->value));
    }
}

const Workflow TOOL_WORKFLOW = {
    .name = WORKFLOW_TOOL,
    .version = 1,
    .input = &WIRE_TOOL_INPUT,
    .state = &STATE,
    .advance = advance,
};
