#include "common/base/clock.h"
#include "proto/session/inputs.h"
#include "services/scheduler/workflows/sandbox/network.h"
#include "services/scheduler/workflows/sandbox/workspace.h"
#include "services/scheduler/workflows/workflows.h"

/* Beyond its own timeout, for the clone and for the commands ahead of it. */
#define WAIT_ALLOWED_MS (2 * HOUR_MS)

typedef struct {
    ExecInput input;
    int64_t restarts;
} Exec;

static const WireField FIELDS[] = {
    STRUCT_FIELD("input", Exec, input, WIRE_EXEC_INPUT),
    FIELD("restarts", Exec, restarts),
};
static const WireType STATE = WIRE_TYPE(Exec, FIELDS);

static const WireField RESULT_FIELDS[] = {
    FIELD("exit_code", CommandResult, exit_code),
    FIELD("stderr", CommandResult, errors),
};
static const WireType RESULT = WIRE_TYPE(CommandResult, RESULT_FIELDS);

static json_t *result_json(const ExecResult *result) {
    JsonMember members[] = {
        {"stdout", json_text(result->out)},
        {"stderr", json_text(result->err)},
        {"exit_code", json_integer(result->exit_code)},
        {"timed_out", json_boolean(text_equal(result->ending, ENDING_TIMED_OUT))},
        {"limit", json_text_or_null(result->limit)},
        {"truncated", json_boolean(result->truncated)},
    };
    return JSON_FROM(members);
}

static void advance(Flow *flow, void *state, const Input *input) {
    Exec *exec = state;
    if (deadline_passed(flow, input) || workspace_recover(flow, input, &exec->restarts) ||
        flow_pass_failure(flow, input)) {
        return;
    }
    if (input->kind == INPUT_START) {
        exec->input = *(const ExecInput *)input->value;
        flow_event(flow, "exec.requested",
                   json_pack("{ss sI}", "command", exec->input.command, "timeout_s",
                             exec->input.timeout_s));
        deadline_set(flow, exec->input.timeout_s * SECOND_MS + WAIT_ALLOWED_MS);
        workspace_prepare(flow, S(""));
    } else if (input->kind == INPUT_CHILD) {
        const ExecInput *asked = &exec->input;
        ExecRequest request = {workspace_target(flow), asked->command, asked->timeout_s,
                               asked->typed};
        flow->session->exposed |= asked->typed.len > 0;
        workspace_step(flow, &JOB_SANDBOX_EXEC, &request, true);
    } else if (input->kind == INPUT_STEP) {
        const ExecResult *result = input->value;
        flow_succeed(flow, network_with_refused(flow, result_json(result), result->refused));
    }
}

const Workflow EXEC_WORKFLOW = {
    .name = WORKFLOW_EXEC,
    .version = 1,
    .input = &WIRE_EXEC_INPUT,
    .state = &STATE,
    .advance = advance,
    .result = &RESULT,
};
