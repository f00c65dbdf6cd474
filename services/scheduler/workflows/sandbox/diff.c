#include "common/base/clock.h"
#include "proto/session/inputs.h"
#include "services/scheduler/workflows/sandbox/lifecycle.h"
#include "services/scheduler/workflows/sandbox/workspace.h"
#include "services/scheduler/workflows/workflows.h"

#define DEADLINE_MS (10 * MINUTE_MS)

typedef struct {
    int64_t restarts;
} Diff;

static const WireField FIELDS[] = {
    FIELD("restarts", Diff, restarts),
};
static const WireType STATE = WIRE_TYPE(Diff, FIELDS);

static void advance(Flow *flow, void *state, const Input *input) {
    Diff *diff = state;
    bool missed = workspace_had_stopped(flow, input, &diff->restarts);
    if (input->kind == INPUT_LAST || deadline_passed(flow, input) ||
        (!missed && flow_pass_failure(flow, input))) {
        return;
    }
    if (input->kind == INPUT_START) {
        deadline_set(flow, DEADLINE_MS);
    }
    if (input->kind == INPUT_STEP && !missed) {
        session_root(flow->session)->changes = *(const Changes *)input->value;
        flow_succeed(flow, json_object());
    } else if (session_diff_is_stored(flow->session)) {
        flow_succeed(flow, json_object());
    } else if (missed || !sandbox_is(flow, SANDBOX_RUNNING)) {
        workspace_name_branch(flow, S("")); /* a fork has none yet */
        flow_child(flow, &PREPARE_WORKFLOW, &(PrepareInput){.for_diff = true});
    } else {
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
    .background = true,
    .advance = advance,
};
