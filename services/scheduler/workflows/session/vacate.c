#include "services/scheduler/workflows/sandbox/lifecycle.h"
#include "services/scheduler/workflows/workflows.h"

/* A sandbox that cannot be stopped now is stopped by the inventory, once its driver is back. */
static void advance(Flow *flow, void *state, const Input *input) {
    SessionState *session = flow->session;
    if (input->kind == INPUT_START) {
        session->archived = true;
        session_root(session)->present = false; /* so that it is not saved */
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
    .advance = advance,
};
