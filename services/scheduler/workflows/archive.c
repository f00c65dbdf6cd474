/* The gateway cancels the session's other runs along with starting this one. */
#include "services/scheduler/workflows/workflows.h"
#include "services/scheduler/workflows/workspace.h"

static void finish(Flow *flow) {
    flow_event(flow, "session.archived", json_object());
    flow_succeed(flow, json_object());
}

/* Goes on even if the last patch could not be had: the one before it is still there. */
static void stop_sandbox(Flow *flow) {
    flow->session->archived = true;
    if (!*flow->session->sandbox.driver) {
        finish(flow);
        return;
    }
    SandboxTarget target = workspace_target(flow);
    workspace_step(flow, &JOB_SANDBOX_STOP, &target, true);
}

static void advance(Flow *flow, void *state, const Input *input) {
    if (input->kind == INPUT_START && flow->session->archived &&
        !text_equal(flow->session->sandbox.state, SANDBOX_RUNNING)) {
        flow_succeed(flow, json_object());
    } else if (input->kind == INPUT_START) {
        flow_child(flow, &DIFF_WORKFLOW, NULL);
    } else if (input->kind == INPUT_CHILD && !flow->ending) {
        stop_sandbox(flow);
    } else if (input->kind == INPUT_STEP && !flow_pass_failure(flow, input)) {
        flow->session->sandbox.state = SANDBOX_STOPPED;
        flow_event(flow, "sandbox.stopped",
                   json_pack("{ss}", "sandbox_id", flow->session->sandbox.id));
        finish(flow);
    }
}

const Workflow ARCHIVE_WORKFLOW = {
    .name = WORKFLOW_ARCHIVE,
    .version = 1,
    .input = &WIRE_NOTHING,
    .state = &WIRE_NOTHING,
    .lane = LANE_TURN,
    .advance = advance,
};
