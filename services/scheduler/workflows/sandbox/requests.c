/* What a user can ask of a sandbox. Each only gives the sandbox's own workflows a run to wait on.
 */
#include "proto/session/inputs.h"
#include "services/scheduler/workflows/sandbox/lifecycle.h"
#include "services/scheduler/workflows/sandbox/workspace.h"
#include "services/scheduler/workflows/workflows.h"

#define DEADLINE_MS (3 * HOUR_MS)

static bool has_failed(Flow *flow, const Input *input) {
    if (input->kind == INPUT_START) {
        deadline_set(flow, DEADLINE_MS);
    }
    return deadline_passed(flow, input) || flow_pass_failure(flow, input);
}

static void wake(Flow *flow, void *state, const Input *input) {
    if (has_failed(flow, input)) {
        return;
    }
    if (input->kind == INPUT_START) {
        workspace_prepare(flow, S(""));
    } else if (input->kind == INPUT_CHILD) {
        flow_succeed(flow, json_object());
    }
}

static void hibernate(Flow *flow, void *state, const Input *input) {
    if (has_failed(flow, input)) {
        return;
    }
    if (input->kind == INPUT_START) {
        flow_child(flow, &SLEEP_WORKFLOW, &(SleepInput){0});
    } else if (input->kind == INPUT_CHILD) {
        if (sandbox_is(flow, SANDBOX_NONE)) {
            lifecycle_move(flow, LIFECYCLE_HIBERNATE);
        }
        flow_succeed(flow, json_object());
    }
}

static void snapshot(Flow *flow, void *state, const Input *input) {
    if (has_failed(flow, input)) {
        return;
    }
    if (input->kind == INPUT_START) {
        workspace_prepare(flow, S(""));
    } else if (input->kind == INPUT_CHILD) {
        /* A checkpoint that a requeue has restarted is no longer a manual one. */
        const CheckpointResult *result = input->value;
        if (result && result->snapshot.len) {
            flow_succeed(flow, json_parse(input->result, IGNORE_ERROR));
        } else {
            flow_child(flow, &CHECKPOINT_WORKFLOW, &(CheckpointInput){.manual = true});
        }
    }
}

const Workflow WAKE_WORKFLOW = {WORKFLOW_WAKE, 1, &WIRE_NOTHING, &WIRE_NOTHING, .advance = wake};
const Workflow HIBERNATE_WORKFLOW = {WORKFLOW_HIBERNATE, 1,         &WIRE_NOTHING,
                                     &WIRE_NOTHING,      LANE_TURN, .advance = hibernate,
                                     .overtakes = true};
const Workflow SNAPSHOT_WORKFLOW = {WORKFLOW_SNAPSHOT, 1,         &WIRE_NOTHING,
                                    &WIRE_NOTHING,     LANE_TURN, .advance = snapshot,
                                    .overtakes = true};
