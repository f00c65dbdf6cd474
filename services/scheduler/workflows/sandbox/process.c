/* Starts a background process. What becomes of it is the sandbox's business. */
#include "common/base/clock.h"
#include "proto/session/inputs.h"
#include "services/scheduler/workflows/sandbox/workspace.h"
#include "services/scheduler/workflows/workflows.h"

/* For the clone and for the commands ahead of it. */
#define DEADLINE_MS (2 * HOUR_MS)

typedef struct {
    ProcessInput input;
    int64_t restarts;
} Spawn;

static const WireField FIELDS[] = {
    STRUCT_FIELD("input", Spawn, input, WIRE_PROCESS_INPUT),
    FIELD("restarts", Spawn, restarts),
};
static const WireType STATE = WIRE_TYPE(Spawn, FIELDS);

static void advance(Flow *flow, void *state, const Input *input) {
    Spawn *spawn = state;
    if (deadline_passed(flow, input) || workspace_recover(flow, input, &spawn->restarts) ||
        flow_pass_failure(flow, input)) {
        return;
    }
    if (input->kind == INPUT_START) {
        spawn->input = *(const ProcessInput *)input->value;
        flow_event(flow, "process.requested", json_pack("{ss}", "command", spawn->input.command));
        deadline_set(flow, DEADLINE_MS);
        workspace_prepare(flow, S(""));
    } else if (input->kind == INPUT_CHILD) {
        SpawnRequest request = {workspace_target(flow), spawn->input.command, spawn->input.typed};
        flow->session->exposed |= request.typed.len > 0;
        workspace_step(flow, &JOB_SANDBOX_SPAWN, &request, true);
    } else if (input->kind == INPUT_STEP) {
        const SpawnResult *result = input->value;
        flow_succeed(flow, json_pack("{s{ss sI ss}}", "process", "id", result->id, "pid",
                                     result->pid, "log_path", result->log_path));
    }
}

const Workflow PROCESS_WORKFLOW = {
    .name = WORKFLOW_PROCESS,
    .version = 1,
    .input = &WIRE_PROCESS_INPUT,
    .state = &STATE,
    .advance = advance,
};
