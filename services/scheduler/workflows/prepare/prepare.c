/* Place, start, furnish. Each stage runs only if the session's record shows it to be owed. */
#include "proto/messages/git_jobs.h"
#include "proto/messages/placement_jobs.h"
#include "services/scheduler/workflows/prepare/furnish.h"
#include "services/scheduler/workflows/sandbox/lifecycle.h"
#include "services/scheduler/workflows/sandbox/workspace.h"

#include <inttypes.h>

/* Enough to lose a driver and every checkpoint, and then try a few drivers. */
#define SETBACKS_MAX 8
/* In another mode. */
#define RESTARTS_MAX 16

static const WireField INPUT_FIELDS[] = {
    FIELD("for_diff", PrepareInput, for_diff), FIELD("building", PrepareInput, building),
    FIELD("image", PrepareInput, image),       FIELD("mode", PrepareInput, mode),
    FIELD("strict", PrepareInput, strict),
};
static const WireType INPUT = WIRE_TYPE(PrepareInput, INPUT_FIELDS);

static const WireField FIELDS[] = {
    STRUCT_FIELD("input", Prepare, input, INPUT),
    FIELD("setbacks", Prepare, setbacks),
    FIELD("restarts", Prepare, restarts),
    FIELD("started", Prepare, started),
    FIELD("provider", Prepare, provider),
    FIELD("templates_exist", Prepare, templates_exist),
    FIELD("template_chosen", Prepare, template_chosen),
    FIELD("prebuild_unusable", Prepare, prebuild_unusable),
    FIELD("bundle", Prepare, bundle),
    FIELD("shallow", Prepare, shallow),
    FIELD("image", Prepare, image),
    FIELD("has_start", Prepare, has_start),
    FIELD("branch_commit", Prepare, branch_commit),
    FIELD("branch_gone", Prepare, branch_gone),
    FIELD("setup_ran", Prepare, setup_ran),
    FIELD("start_at", Prepare, start_at),
    FIELD("from_branch", Prepare, from_branch),
    FIELD("former_driver", Prepare, former_driver),
    FIELD("former_id", Prepare, former_id),
    FIELD("former_incarnation", Prepare, former_incarnation),
    FIELD("network_revision", Prepare, network_revision),
};
static const WireType STATE = WIRE_TYPE(Prepare, FIELDS);

static void ask_for_room(Flow *flow) {
    SandboxState *sandbox = &flow->session->sandbox;
    lifecycle_move(flow, LIFECYCLE_ASK);
    sandbox->asked_ms = max_int(flow->now_ms, sandbox->asked_ms + 1);
    flow_step(flow, &JOB_SANDBOX_PLACE, &(PlaceRequest){sandbox->asked_ms}, (StepOptions){0});
}

/* The inventory finds a sandbox's session by the run that its id is made from. */
static void name_folder(Flow *flow) {
    SandboxState *sandbox = &flow->session->sandbox;
    Slice run = slice_of(flow->run_id);
    slice_split(&run, '_');
    Slice root_run = slice_split(&run, '-');
    sandbox->id =
        arena_printf(flow->arena, "sbx_%.*s_%" PRId64, SLICE_ARG(root_run), ++sandbox->generation);
}

static void placed(Flow *flow, Prepare *prepare, const PlaceResult *result) {
    SandboxState *sandbox = &flow->session->sandbox;
    if (!text_equal(result->driver, sandbox->driver)) {
        if (sandbox->incarnation && sandbox->saved_whole) {
            prepare->former_driver = sandbox->driver;
            prepare->former_id = sandbox->id;
            prepare->former_incarnation = sandbox->incarnation;
        }
        lifecycle_leave_folder(flow, "the driver that held it has gone away");
    }
    if (!sandbox->incarnation) {
        name_folder(flow);
    }
    if (!sandbox->incarnation && !sandbox->checkpoints.count) {
        sandbox->template = (Template){0};
        prepare->template_chosen = false;
    }
    prepare->provider = result->provider;
    prepare->templates_exist = result->templates_exist;
    sandbox->driver = result->driver;
    sandbox->driver_lost = false;
    lifecycle_move(flow, LIFECYCLE_PLACE);
}

/* What a new folder is filled from. */
static Checkpoint source_of(const SandboxState *sandbox) {
    if (sandbox->incarnation) {
        return (Checkpoint){0};
    }
    return sandbox->checkpoints.count ? sandbox->checkpoints.items[0]
                                      : (Checkpoint){sandbox->template.snapshot_id,
                                                     .reference = sandbox->template.reference};
}

static void start(Flow *flow, Prepare *prepare, const char *mode) {
    const SandboxState *sandbox = &flow->session->sandbox;
    bool has_checkpoint = sandbox->checkpoints.count > 0;
    if (flow->session->network.closes && session_may_be_tainted(flow->session)) {
        network_policy_close(&flow->session->network);
    }
    StartRequest request = {
        sandbox->id, sandbox->incarnation,  source_of(sandbox).reference, !has_checkpoint,
        mode,        flow->session->network};
    prepare->network_revision = request.network.revision;
    flow_step(flow, &JOB_SANDBOX_START, &request,
              (StepOptions){sandbox->driver, .patience_ms = lifecycle_patience_ms(flow),
                            .peer_known = has_checkpoint});
}

static void started(Flow *flow, Prepare *prepare, const StartResult *result) {
    SandboxState *sandbox = &flow->session->sandbox;
    if (result->incarnation != sandbox->incarnation) {
        JsonMember event[] = {
            {"sandbox_id", json_string(sandbox->id)},
            {"driver", json_string(result->driver)},
            {"incarnation", json_integer(result->incarnation)},
            {"snapshot_id", json_text_or_null(source_of(sandbox).id)},
            {"image", json_text_or_null(sandbox->template.image)},
        };
        flow_event(flow, "sandbox.started", JSON_FROM(event));
        sandbox->ends_ms = result->lifetime_ms ? flow->now_ms + result->lifetime_ms : 0;
        /* The policy may have changed since the start was asked for. */
        const char *mode = furnish_mode(flow, prepare);
        mode = text_equal(mode, MODE_READ_ONLY) ? MODE_PLAIN : mode;
        sandbox->mode = result->read_only ? MODE_READ_ONLY : mode;
        bool needless = sandbox->saved_whole && sandbox->diff_current &&
                        session_root(flow->session)->changes.lacks_start;
        prepare->start_at = 0;
        sandbox->start_owed = workspace_exists(flow->session) && !needless;
    }
    lifecycle_move(flow, LIFECYCLE_START);
    sandbox->driver = result->driver;
    sandbox->provider = result->provider;
    sandbox->save_stops = result->save_stops;
    flow->session->default_network = result->default_network;
    sandbox->incarnation = result->incarnation;
    sandbox->saved_whole = sandbox->diff_current = false;
    /* If the policy has changed meanwhile, a second start delivers that. */
    prepare->started = prepare->network_revision == flow->session->network.revision;
    prepare->former_incarnation = 0;
}

static void proceed(Flow *flow, Prepare *prepare) {
    const SandboxState *sandbox = &flow->session->sandbox;
    const char *mode = furnish_mode(flow, prepare);
    if (flow->ending) {
        return;
    }
    if (!sandbox_is(flow, SANDBOX_STARTING) && !sandbox_is(flow, SANDBOX_RUNNING)) {
        ask_for_room(flow);
    } else if (furnish_before_start(flow, prepare)) {
        return;
    } else if (!prepare->started) {
        start(flow, prepare, mode);
    } else if (!text_equal(mode, sandbox->mode)) {
        workspace_step(flow, &JOB_SANDBOX_STOP, &(StopRequest){sandbox->id, sandbox->incarnation},
                       true);
    } else if (!furnish_after_start(flow, prepare)) {
        session_root(flow->session)->present = true;
        lifecycle_announce_loss(flow, prepare->from_branch);
        flow_succeed(flow, json_object());
    }
}

/* False if it was the image, which there is no doing without. */
static bool drop_source(Flow *flow, Prepare *prepare, const char *cause) {
    const SandboxState *sandbox = &flow->session->sandbox;
    if (sandbox->checkpoints.count) {
        lifecycle_drop_checkpoint(flow, cause);
        return true;
    }
    flow_event(flow, "snapshot.unusable",
               json_pack("{ss ss}", "snapshot_id", sandbox->template.snapshot_id, "reason", cause));
    prepare->prebuild_unusable = true;
    return *sandbox->template.commit != '\0';
}

/* That folder is whole, whatever is wrong with the snapshot or with the other driver. */
static void return_to_former(SandboxState *sandbox, Prepare *prepare) {
    sandbox->driver = prepare->former_driver;
    sandbox->id = prepare->former_id;
    sandbox->incarnation = prepare->former_incarnation;
    sandbox->saved_whole = false;
    prepare->former_incarnation = 0;
}

static bool can_move(const SandboxState *sandbox) {
    return !sandbox->incarnation || sandbox->saved_whole;
}

/* Whether another placement might start it. */
static bool mend_start(Flow *flow, Prepare *prepare, const Failure *failure) {
    SandboxState *sandbox = &flow->session->sandbox;
    if (prepare->former_incarnation) {
        return_to_former(sandbox, prepare);
        return true;
    }
    if (text_equal(failure->code, ERR_SANDBOX_LOST)) {
        lifecycle_leave_folder(flow, "its files were no longer on its driver's disk");
        return true;
    }
    if (text_equal(failure->code, ERR_SNAPSHOT_DAMAGED)) {
        return drop_source(flow, prepare, failure->message);
    }
    /* One that is transient has had its attempts, and one driver gets no third try. */
    bool movable = !failure->transient && can_move(sandbox) &&
                   !text_equal(sandbox->avoided_driver, sandbox->driver);
    sandbox->avoided_driver = sandbox->driver;
    return movable;
}

/* Whether there is another way on. If so, it has been taken. */
static bool recover(Flow *flow, Prepare *prepare, const Input *input) {
    const char *code = input->failure->code;
    prepare->started = false;
    if (text_equal(code, ERR_SANDBOX_STOPPED) || furnish_forgo(flow, prepare, input)) {
        proceed(flow, prepare);
        return true;
    }
    bool gone = text_equal(code, ERR_WORKER_GONE);
    flow->session->sandbox.driver_lost |= gone;
    if (gone || (input->job == &JOB_SANDBOX_START && mend_start(flow, prepare, input->failure))) {
        ask_for_room(flow);
        return true;
    }
    return false;
}

static void begin(Flow *flow, Prepare *prepare, const PrepareInput *input) {
    prepare->input = *input;
    if (input->for_diff && session_diff_is_stored(flow->session)) {
        flow_succeed(flow, json_object());
    } else if (flow->session->archived) {
        flow_fail(flow, "session_archived", "the session has been archived");
    } else if (workspace_exists(flow->session)) {
        furnish_check_variables(flow, prepare);
    }
}

/*
 * Room is no use while the forge is down, so it is given up until the forge has answered. A start
 * may fare better on another driver, which is tried once.
 */
static void stalled(Flow *flow, Prepare *prepare, const JobType *job) {
    const SandboxState *sandbox = &flow->session->sandbox;
    bool holds_room =
        sandbox_is(flow, SANDBOX_STARTING) || (sandbox_is(flow, SANDBOX_RUNNING) && !flow->company);
    if (holds_room && text_equal(job->stream, GITHUB_STREAM)) {
        lifecycle_rest(flow);
        prepare->started = false;
    } else if (job == &JOB_SANDBOX_START && can_move(sandbox) &&
               text_empty(sandbox->avoided_driver)) {
        flow_abandon_waits(flow, flow->run_id, SANDBOX_STREAM);
    }
}

static void advance(Flow *flow, void *state, const Input *input) {
    Prepare *prepare = state;
    if (input->kind == INPUT_STALLED) {
        stalled(flow, prepare, input->job);
        return;
    }
    if (input->kind == INPUT_LAST) {
        flow->session->sandbox.driver_lost = false;
        flow->session->sandbox.avoided_driver = "";
        if (sandbox_is(flow, SANDBOX_WAITING) || sandbox_is(flow, SANDBOX_STARTING)) {
            lifecycle_rest(flow);
        }
        return;
    }
    if (input->failure && !flow->ending && furnish_spare_submodule(flow, input)) {
        proceed(flow, prepare);
        return;
    }
    if (input->failure) {
        if (flow->ending || ++prepare->setbacks > SETBACKS_MAX || !recover(flow, prepare, input)) {
            flow_pass_failure(flow, input);
        }
        return;
    }
    if (input->kind == INPUT_START) {
        begin(flow, prepare, input->value);
    } else if (input->job == &JOB_SANDBOX_PLACE && !flow->ending) {
        placed(flow, prepare, input->value);
    } else if (input->job == &JOB_SANDBOX_START) {
        const StartResult *result = input->value;
        if (!flow->ending && lifecycle_leave_newer_folder(flow, result->stamp_ms)) {
            ask_for_room(flow);
            return;
        }
        started(flow, prepare, result);
    } else if (input->job == &JOB_SANDBOX_STOP) {
        prepare->started = false;
        if (++prepare->restarts > RESTARTS_MAX) {
            flow_fail(
                flow, ERR_NO_READ_ONLY,
                "the sandbox does not start in the mode that is asked for; upgrade its driver");
        }
    } else {
        furnish_take(flow, prepare, input);
    }
    proceed(flow, prepare);
}

const Workflow PREPARE_WORKFLOW = {
    .name = "prepare",
    .version = 4,
    .input = &INPUT,
    .state = &STATE,
    .lane = LANE_SANDBOX,
    .quiet = true,
    .restartable = true,
    .advance = advance,
    .hears_stalls = true,
};
