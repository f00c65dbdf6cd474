/* Capture the patch, stop, save. The first and last may fail without keeping it awake. */
#include "services/scheduler/flow/workflows.h"
#include "services/scheduler/workflows/sandbox/lifecycle.h"

static const WireField FIELDS[] = {
    FIELD("reason", SleepInput, reason),
    FIELD("yields", SleepInput, yields),
    FIELD("used_ms", SleepInput, used_ms),
    FIELD("quiet_ms", SleepInput, quiet_ms),
};
static const WireType INPUT = WIRE_TYPE(SleepInput, FIELDS);

static void stop(Flow *flow, const SleepInput *sleep) {
    const SandboxState *sandbox = &flow->session->sandbox;
    StopRequest request = {sandbox->id, sandbox->incarnation, sleep->quiet_ms};
    flow_step(flow, &JOB_SANDBOX_STOP, &request,
              (StepOptions){sandbox->driver, .writes = true,
                            .patience_ms = lifecycle_patience_ms(flow), .yields = true});
}

static void begin(Flow *flow, const SleepInput *sleep) {
    SessionState *session = flow->session;
    bool used_since = flow->others_at_work || session->used_ms != sleep->used_ms;
    if ((sleep->yields && used_since) || session->sandbox.saved_whole ||
        !session->sandbox.incarnation) {
        flow_succeed(flow, json_object());
        return;
    }
    session->sandbox.leaving = true;
    if (sandbox_is(flow, SANDBOX_RUNNING) && !session_diff_is_stored(session)) {
        /* It waits for the commands under way, so that the patch is that of the files at rest. */
        CaptureRequest request = workspace_capture_request(flow);
        flow_step(flow, &JOB_SANDBOX_CAPTURE, &request,
                  (StepOptions){session->sandbox.driver, .writes = true,
                                .patience_ms = lifecycle_patience_ms(flow), .optional = true});
    } else {
        stop(flow, sleep);
    }
}

static void rest(Flow *flow, const SleepInput *sleep, const Failure *failure) {
    const SandboxState *sandbox = &flow->session->sandbox;
    lifecycle_rest(flow);
    bool hibernated = sandbox_is(flow, SANDBOX_HIBERNATED) && !flow->session->archived;
    JsonMember event[] = {
        {"sandbox_id", json_string(sandbox->id)},
        {"reason", json_string(*sleep->reason ? sleep->reason : "request")},
        {"seconds", json_integer(sandbox_seconds(sandbox, flow->now_ms))},
        {"not_saved", json_text_or_null(failure ? failure->message : NULL)},
    };
    flow_event(flow, hibernated ? "sandbox.hibernated" : "sandbox.stopped", JSON_FROM(event));
}

static void finish(Flow *flow, const SleepInput *sleep, const Failure *failure) {
    rest(flow, sleep, failure);
    if (failure) {
        flow_fail(flow, failure->code, failure->message);
    } else {
        flow_succeed(flow, json_object());
    }
}

/* Without a checkpoint, only the next start can tell what takes the place of the files. */
static void finish_without_files(Flow *flow, const SleepInput *sleep, const Failure *loss) {
    lifecycle_leave_folder(flow, loss->message);
    if (flow->session->sandbox.checkpoints.count) {
        lifecycle_announce_loss(flow, false);
    }
    rest(flow, sleep, loss);
    flow_succeed(flow, json_object());
}

static void stopped(Flow *flow, const SleepInput *sleep, const StopResult *result) {
    if (result->spared) {
        SessionState *session = flow->session;
        session->sandbox.direct_use_ms = flow->now_ms - result->quiet_ms;
        session->sandbox.unsaved = true;
        session->sandbox.diff_current = false;
        session->used_ms = max_int(session->used_ms, session->sandbox.direct_use_ms);
        flow_succeed(flow, json_object());
        return;
    }
    lifecycle_move(flow, LIFECYCLE_STOP);
    if (flow->session->turn_count ||
        (sleep->yields && !text_empty(flow->session->current.open_run))) {
        workspace_notify(flow, "The sandbox slept. Its files are as they were, but the processes "
                               "that you had started have ended.");
    }
    if (workspace_exists(flow->session)) {
        lifecycle_save(flow, (StepOptions){.yields = true});
    } else {
        finish(flow, sleep, NULL);
    }
}

static void advance(Flow *flow, void *state, const Input *input) {
    SleepInput *sleep = state;
    SandboxState *sandbox = &flow->session->sandbox;
    if (input->kind == INPUT_START) {
        *sleep = *(const SleepInput *)input->value;
        begin(flow, sleep);
    } else if (input->kind == INPUT_LAST) {
        sandbox->leaving = false;
        if (sandbox_is(flow, SANDBOX_HIBERNATING)) {
            lifecycle_rest(flow);
        }
    } else if (input->job == &JOB_SANDBOX_CAPTURE) {
        if (input->value) {
            workspace_keep_changes(flow, input->value);
            workspace_log_news(flow);
        }
        sandbox->diff_current = input->value != NULL;
        stop(flow, sleep);
    } else if (input->failure && flow->ending) {
        return;
    } else if (input->failure && input->job == &JOB_SANDBOX_SAVE &&
               text_equal(input->failure->code, ERR_SANDBOX_LOST)) {
        finish_without_files(flow, sleep, input->failure);
    } else if (input->failure) {
        /* The inventory stops it if it is in fact running still. */
        finish(flow, sleep, input->failure);
    } else if (input->job == &JOB_SANDBOX_STOP) {
        stopped(flow, sleep, input->value);
    } else {
        const SaveResult *saved = input->value;
        if (!lifecycle_leave_newer_folder(flow, saved->stamp_ms)) {
            lifecycle_record(flow, saved, (TurnEnd){0});
        }
        sandbox->unsaved = false;
        sandbox->saved_whole = true;
        finish(flow, sleep, NULL);
    }
}

const Workflow SLEEP_WORKFLOW = {
    .name = "sleep",
    .version = 1,
    .input = &INPUT,
    .state = &INPUT,
    .lane = LANE_SANDBOX,
    .quiet = true,
    .background = true,
    .restartable = true,
    .advance = advance,
};
