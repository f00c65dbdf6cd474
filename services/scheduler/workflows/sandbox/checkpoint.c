/* It takes no lease if it can help it, so that it does not wait for a long command. */
#include "services/scheduler/flow/workflows.h"
#include "services/scheduler/workflows/sandbox/lifecycle.h"

#define AWAITED_MAX_STARTS 3

static const WireField FIELDS[] = {
    FIELD("turn", CheckpointInput, turn),
    FIELD("head", CheckpointInput, head),
    FIELD("manual", CheckpointInput, manual),
};
static const WireType INPUT = WIRE_TYPE(CheckpointInput, FIELDS);

static const WireField RESULT_FIELDS[] = {FIELD("snapshot", CheckpointResult, snapshot)};
static const WireType RESULT = WIRE_TYPE(CheckpointResult, RESULT_FIELDS);

/* A turn does not wait out an outage for its checkpoint, and nor does the turn after it. */
static StepOptions patience_of(const Flow *flow, const CheckpointInput *checkpoint) {
    if (checkpoint->manual) {
        return (StepOptions){0};
    }
    return flow->is_child ? (StepOptions){.max_starts = AWAITED_MAX_STARTS}
                          : (StepOptions){.yields = true};
}

static void begin(Flow *flow, const CheckpointInput *checkpoint) {
    SandboxState *sandbox = &flow->session->sandbox;
    /* What another run is writing just now may be missed. */
    sandbox->unsaved &= flow->others_at_work;
    if (sandbox->incarnation && workspace_exists(flow->session)) {
        sandbox->save_failed = true; /* This holds until the save is known to have worked. */
        lifecycle_save(flow, patience_of(flow, checkpoint));
    } else {
        flow_fail(flow, ERR_NOT_FOUND, "there are no files to save");
    }
}

static void saved(Flow *flow, const CheckpointInput *checkpoint, const SaveResult *result) {
    /* The next start goes back to the last checkpoint, so these files must not become one. */
    if (write_stamps_lack(flow->session->sandbox.writes, result->stamp_ms)) {
        flow_fail(flow, ERR_SANDBOX_LOST,
                  "the sandbox's files are newer than the database; wake the session first");
        return;
    }
    lifecycle_record(flow, result, (TurnEnd){checkpoint->turn, checkpoint->head});
    if (result->stopped && sandbox_is(flow, SANDBOX_RUNNING)) {
        flow->session->sandbox.saved_whole = true;
        lifecycle_move(flow, LIFECYCLE_STOP);
        lifecycle_rest(flow);
    }
    flow_succeed(flow, checkpoint->manual
                           ? json_pack("{so}", "snapshot", lifecycle_record_manual(flow, result))
                           : json_object());
}

static void failed(Flow *flow, const CheckpointInput *checkpoint, const Failure *failure) {
    if (failure->transient && flow->is_child && checkpoint->turn) {
        flow_sequel(flow, &CHECKPOINT_WORKFLOW, checkpoint);
    } else {
        flow_event(
            flow, "snapshot.failed",
            json_pack("{s{ss ss}}", "error", "code", failure->code, "message", failure->message));
    }
    flow_fail(flow, failure->code, failure->message);
}

static void advance(Flow *flow, void *state, const Input *input) {
    CheckpointInput *checkpoint = state;
    if (input->kind == INPUT_START) {
        *checkpoint = *(const CheckpointInput *)input->value;
        begin(flow, checkpoint);
    } else if (input->value) {
        saved(flow, checkpoint, input->value);
    } else if (input->failure && !flow->ending) {
        failed(flow, checkpoint, input->failure);
    }
}

const Workflow CHECKPOINT_WORKFLOW = {
    .name = "checkpoint",
    .version = 1,
    .input = &INPUT,
    .state = &INPUT,
    .lane = LANE_SANDBOX,
    .quiet = true,
    .background = true,
    .restartable = true,
    .advance = advance,
    .result = &RESULT,
};

/* Out of the lane, the sandbox may have moved on by the time that the files are saved. */
static void autosave(Flow *flow, void *state, const Input *input) {
    SandboxTarget *target = state;
    const SandboxState *sandbox = &flow->session->sandbox;
    if (input->kind == INPUT_START && sandbox_is(flow, SANDBOX_RUNNING) && !sandbox->save_stops) {
        *target = workspace_target(flow);
    }
    if (sandbox_is(flow, SANDBOX_RUNNING) && text_equal(target->id, sandbox->id) &&
        target->incarnation == sandbox->incarnation) {
        advance(flow, &(CheckpointInput){0}, input);
    } else {
        flow_succeed(flow, json_object());
    }
}

static const WireField AUTOSAVE_FIELDS[] = {
    FIELD("id", SandboxTarget, id),
    FIELD("incarnation", SandboxTarget, incarnation),
};
static const WireType AUTOSAVE_STATE = WIRE_TYPE(SandboxTarget, AUTOSAVE_FIELDS);

const Workflow AUTOSAVE_WORKFLOW = {
    .name = "autosave",
    .version = 1,
    .input = &INPUT,
    .state = &AUTOSAVE_STATE,
    .quiet = true,
    .background = true,
    .restartable = true,
    .advance = autosave,
};
