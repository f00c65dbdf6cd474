#include "common/base/clock.h"
#include "services/scheduler/workflows/workflows.h"
#include "services/scheduler/workflows/workspace.h"

#define DEADLINE_MS (10 * MINUTE_MS)

typedef struct {
    int64_t restarts;
} Diff;

static const WireField FIELDS[] = {
    FIELD(Diff, restarts),
};
static const WireType STATE = WIRE_TYPE(Diff, FIELDS);

static void advance(Flow *flow, void *state, const Input *input) {
    Diff *diff = state;
    if (deadline_passed(flow, input) || workspace_recover(flow, input, &diff->restarts) ||
        flow_pass_failure(flow, input)) {
        return;
    }
    if (input->kind == INPUT_STEP) {
        session_root(flow->session)->changes = *(const Changes *)input->value;
        flow_succeed(flow, json_object());
    } else if (!workspace_exists(flow->session) || flow->session->archived) {
        flow_succeed(flow, json_object());
    } else if (input->kind == INPUT_START || input->kind == INPUT_CHILD) {
        deadline_set(flow, DEADLINE_MS);
        workspace_capture(flow, false);
    }
}

const Workflow DIFF_WORKFLOW = {
    .name = WORKFLOW_DIFF,
    .version = 1,
    .input = &WIRE_NOTHING,
    .state = &STATE,
    .lane = "diff",
    .quiet = true,
    .advance = advance,
};
