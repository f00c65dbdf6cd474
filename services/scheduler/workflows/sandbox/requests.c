/* What a user can ask of a sandbox: to wake, to sleep, to be saved, or to show its changes. */
#include "services/scheduler/flow/workflows.h"
#include "services/scheduler/workflows/sandbox/lifecycle.h"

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

#define DIFF_DEADLINE_MS (10 * MINUTE_MS)

typedef struct {
    int64_t restarts;
} Diff;

static const WireField DIFF_FIELDS[] = {
    FIELD("restarts", Diff, restarts),
};
static const WireType DIFF_STATE = WIRE_TYPE(Diff, DIFF_FIELDS);

static void refresh_diff(Flow *flow, void *state, const Input *input) {
    Diff *diff = state;
    bool missed = workspace_had_stopped(flow, input, &diff->restarts);
    if (input->kind == INPUT_LAST || deadline_passed(flow, input) ||
        (!missed && flow_pass_failure(flow, input))) {
        return;
    }
    if (input->kind == INPUT_START) {
        deadline_set(flow, DIFF_DEADLINE_MS);
    }
    if (input->kind == INPUT_STEP && !missed) {
        workspace_keep_changes(flow, input->value);
        flow_succeed(flow, json_object());
    } else if (session_diff_is_stored(flow->session)) {
        flow_succeed(flow, json_object());
    } else if (missed || !sandbox_is(flow, SANDBOX_RUNNING)) {
        workspace_name_branch(flow, S("")); /* A fork has none yet. */
        flow_child(flow, &PREPARE_WORKFLOW, &(PrepareInput){.for_diff = true});
    } else {
        CaptureRequest request = workspace_capture_request(flow);
        workspace_step(flow, &JOB_SANDBOX_CAPTURE, &request, false);
    }
}

const Workflow DIFF_WORKFLOW = {
    .name = WORKFLOW_DIFF,
    .version = 1,
    .input = &WIRE_NOTHING,
    .state = &DIFF_STATE,
    .lane = "diff",
    .quiet = true,
    .background = true,
    .advance = refresh_diff,
};
