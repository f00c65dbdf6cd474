/* The workflows that end a session. Whoever starts one cancels the session's other runs. */
#include "services/scheduler/flow/workflows.h"
#include "services/scheduler/workflows/sandbox/lifecycle.h"

/* Goes on even if the last patch or snapshot could not be had: the ones before are still there. */
static void archive(Flow *flow, void *state, const Input *input) {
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
    .advance = archive,
};

/* A sandbox that cannot be stopped now is stopped by the inventory, once its driver is back. */
static void vacate(Flow *flow, void *state, const Input *input) {
    SessionState *session = flow->session;
    if (input->kind == INPUT_START) {
        session->archived = true;
        session_root(session)->present = false; /* It is then not saved. */
        flow_child(flow, &SLEEP_WORKFLOW, &(SleepInput){"deletion"});
    } else if (input->kind == INPUT_CHILD) {
        flow_succeed(flow, json_object());
    }
}

const Workflow VACATE_WORKFLOW = {
    .name = "vacate",
    .version = 1,
    .input = &WIRE_NOTHING,
    .state = &WIRE_NOTHING,
    .quiet = true,
    .background = true,
    .restartable = true,
    .advance = vacate,
};
