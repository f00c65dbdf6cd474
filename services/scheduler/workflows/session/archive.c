/* The gateway cancels the session's other runs along with starting this one. */
#include "proto/session/inputs.h"
#include "services/scheduler/workflows/sandbox/lifecycle.h"
#include "services/scheduler/workflows/sandbox/workspace.h"
#include "services/scheduler/workflows/workflows.h"

/* Goes on even if the last patch or snapshot could not be had: the ones before are still there. */
static void advance(Flow *flow, void *state, const Input *input) {
    SessionState *session = flow->session;
    if (flow->ending) {
        return;
    }
    if (input->kind == INPUT_START && session->archived && !sandbox_is(flow, SANDBOX_RUNNING)) {
        flow_succeed(flow, json_object());
    } else if (input->kind == INPUT_START) {
        flow_child(flow, &DIFF_WORKFLOW, NULL);
    } else if (text_equal(input->name, DIFF_WORKFLOW.name)) {
        session->archived = true;
        workspace_log_news(flow);
        flow_child(flow, &SLEEP_WORKFLOW, &(SleepInput){"archive"});
    } else {
        if (sandbox_is(flow, SANDBOX_HIBERNATED)) {
            lifecycle_move(flow, LIFECYCLE_ARCHIVE);
        }
        flow_event(flow, "session.archived", json_object());
        flow_succeed(flow, json_object());
    }
}

const Workflow ARCHIVE_WORKFLOW = {
    .name = WORKFLOW_ARCHIVE,
    .version = 2,
    .input = &WIRE_NOTHING,
    .state = &WIRE_NOTHING,
    .lane = LANE_TURN,
    .advance = advance,
};
