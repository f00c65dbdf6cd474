/* The stages of `prepare` that get a sandbox running, and what to try when they fail. */
#include "proto/messages/git_jobs.h"
#include "proto/messages/scheduler_jobs.h"
#include "services/scheduler/flow/network.h"
#include "services/scheduler/workflows/prepare/stages.h"
#include "services/scheduler/workflows/sandbox/lifecycle.h"
#include "services/shared/providers.h"

#include <inttypes.h>

#define MODE_SWITCHES_MAX 16

static StageEnd ask_for_room(Flow *flow, void *state) {
    SandboxState *sandbox = &flow->session->sandbox;
    if (has_room(flow)) {
        return STAGE_DONE;
    }
    lifecycle_move(flow, LIFECYCLE_ASK);
    sandbox->asked_ms = max_int(flow->now_ms, sandbox->asked_ms + 1);
    flow_step(flow, &JOB_SANDBOX_PLACE, &(PlaceRequest){sandbox->asked_ms}, (StepOptions){0});
    return STAGE_WAITS;
}

static StageEnd ask_for_another_place(Flow *flow) {
    lifecycle_move(flow, LIFECYCLE_ASK);
    return PREPARE_NOT_RUNNING;
}

/* A driver's inventory leads to a sandbox's session by the run that its id is made from. */
static void name_folder(Flow *flow) {
    SandboxState *sandbox = &flow->session->sandbox;
    Slice run = slice_of(flow->run_id);
    slice_split(&run, '_');
    Slice root_run = slice_split(&run, '-');
    sandbox->id =
        arena_printf(flow->arena, "sbx_%.*s_%" PRId64, SLICE_ARG(root_run), ++sandbox->generation);
}

static StageEnd placed(Flow *flow, void *state, const Input *input) {
    Prepare *prepare = state;
    const PlaceResult *result = input->value;
    SandboxState *sandbox = &flow->session->sandbox;
    if (flow->ending) {
        return STAGE_DONE;
    }
    /* A folder is of no use to another provider, even under the same driver. */
    const char *successor = sandbox->saved_whole && sandbox->checkpoints.count
                                ? provider_successor(sandbox->checkpoints.items->provider)
                                : NULL;
    bool changes_provider = successor && text_equal(successor, result->provider);
    if (changes_provider || !text_equal(result->driver, sandbox->driver)) {
        if (sandbox->incarnation && sandbox->saved_whole && !changes_provider) {
            prepare->former = (FormerFolder){sandbox->driver, sandbox->id, sandbox->incarnation};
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
    return STAGE_DONE;
}

const Stage PLACE_STAGE = {"place", .begin = ask_for_room, .take = placed,
                           .job = &JOB_SANDBOX_PLACE};

/*
 * A repository's own commands may write a secret into a file such as .npmrc or .env. In a prebuild,
 * that file would get nothing, or a placeholder that works in no other session.
 */
static bool may_write_secrets(const Flow *flow, const SetupPlan *plan) {
    bool has_commands = setup_is_script(plan);
    EACH (step, plan->steps) {
        Slice words = slice_of(*step);
        has_commands |= slice_is_among(slice_split(&words, ' '), "sh env");
    }
    bool has_secrets = false;
    EACH (secret, flow->keyring->secrets) {
        has_secrets |= !secret->public && !text_equal(secret->delivery, DELIVERY_NONE) &&
                       !text_equal(secret->name, "REGISTRY_PASSWORD");
    }
    return has_commands && has_secrets;
}

/* Only a sandbox that has no files yet starts from an image or a prebuild. */
static StageEnd find_template(Flow *flow, void *state) {
    const Prepare *prepare = state;
    const SandboxState *sandbox = &flow->session->sandbox;
    const Checkout *root = session_root(flow->session);
    const char *image = *prepare->input.image ? prepare->input.image : prepare->image;
    bool has_files = sandbox->incarnation || sandbox->checkpoints.count;
    bool prebuilt =
        !prepare->input.building && !prepare->prebuild_unusable && !flow->session->fresh;
    bool asked_only = *root->setup && may_write_secrets(flow, &root->plan);
    bool automatic =
        flow->policy.auto_prebuilds && prebuilt && *root->setup && !*root->upload && !asked_only;
    if (has_files || prepare->template_chosen ||
        (!prepare->templates_exist && !*image && !automatic)) {
        return STAGE_DONE;
    }
    FindRequest request = {prepare->provider, image,     prebuilt ? root->repo : "",
                           root->setup,       automatic, prepare->on_default,
                           asked_only};
    flow_step(flow, &JOB_TEMPLATE_FIND, &request, (StepOptions){0});
    return STAGE_WAITS;
}

static StageEnd found_template(Flow *flow, void *state, const Input *input) {
    Prepare *prepare = state;
    const Template *template = input->value;
    flow->session->sandbox.template = *template;
    prepare->template_chosen = true;
    network_note_reached(flow, template->reached);
    return STAGE_DONE;
}

const Stage FIND_TEMPLATE_STAGE = {"find_template", .begin = find_template, .take = found_template,
                                   .job = &JOB_TEMPLATE_FIND};

/* The mode that the sandbox must be in for what comes next. */
static const char *mode_needed(const Flow *flow, const Prepare *prepare) {
    const Template *template = &flow->session->sandbox.template;
    if (is_pulling(template)) {
        return MODE_IMPORT;
    }
    bool provisioned = true;
    bool sets_up = false;
    EACH (checkout, flow->session->checkouts) {
        provisioned &= !is_absent(checkout) && !owes_setup(checkout) && !is_inherited(checkout);
        sets_up |= needs_setup(flow, checkout);
    }
    if (provisioned && flow->session->policy.read_only) {
        return MODE_READ_ONLY;
    }
    bool on_image = !text_empty(template->image) || text_equal(template->pull, PULL_DONE);
    return sets_up && on_image ? MODE_ROOT : prepare->input.mode;
}

/* The snapshot that a new folder is filled from. */
static Checkpoint source_of(const SandboxState *sandbox) {
    if (sandbox->incarnation) {
        return (Checkpoint){0};
    }
    if (sandbox->checkpoints.count) {
        return sandbox->checkpoints.items[0];
    }
    return (Checkpoint){sandbox->template.snapshot_id, .reference = sandbox->template.reference};
}

/* For a sandbox that is running, the same step confirms that and delivers the network policy. */
static StageEnd start(Flow *flow, void *state) {
    Prepare *prepare = state;
    SessionState *session = flow->session;
    const SandboxState *sandbox = &session->sandbox;
    if (prepare->started) {
        return STAGE_DONE;
    }
    if (session->network.closes && session_may_be_tainted(session)) {
        network_policy_close(&session->network);
    }
    bool has_checkpoint = sandbox->checkpoints.count > 0;
    StartRequest request = {sandbox->id,
                            sandbox->incarnation,
                            source_of(sandbox).reference,
                            !has_checkpoint,
                            mode_needed(flow, prepare),
                            session->network,
                            checkouts_origins(session->checkouts, flow->arena)};
    prepare->network_revision = request.network.revision;
    flow_step(flow, &JOB_SANDBOX_START, &request,
              (StepOptions){sandbox->driver, .patience_ms = lifecycle_patience_ms(flow),
                            .peer_known = has_checkpoint});
    return STAGE_WAITS;
}

static void note_incarnation(Flow *flow, Prepare *prepare, const StartResult *result) {
    SandboxState *sandbox = &flow->session->sandbox;
    JsonMember event[] = {
        {"sandbox_id", json_string(sandbox->id)},
        {"driver", json_string(result->driver)},
        {"incarnation", json_integer(result->incarnation)},
        {"snapshot_id", json_text_or_null(source_of(sandbox).id)},
        {"image", json_text_or_null(sandbox->template.image)},
    };
    flow_event(flow, "sandbox.started", JSON_FROM(event));
    sandbox->ends_ms = result->lifetime_ms ? flow->now_ms + result->lifetime_ms : 0;
    /* The policy may have changed since the start was asked for, so the driver is believed. */
    const char *mode = mode_needed(flow, prepare);
    mode = text_equal(mode, MODE_READ_ONLY) ? MODE_PLAIN : mode;
    sandbox->mode = result->read_only ? MODE_READ_ONLY : mode;
    bool lacks_start_script = sandbox->saved_whole && sandbox->diff_current &&
                              session_root(flow->session)->changes.lacks_start;
    EACH (checkout, flow->session->checkouts) {
        lacks_start_script &= checkout->plan.start_steps.count == 0;
    }
    sandbox->start_owed = workspace_exists(flow->session) && !lacks_start_script;
    prepare->start_at = 0;
}

static StageEnd started(Flow *flow, void *state, const Input *input) {
    Prepare *prepare = state;
    const StartResult *result = input->value;
    SandboxState *sandbox = &flow->session->sandbox;
    if (!flow->ending && lifecycle_leave_newer_folder(flow, result->stamp_ms)) {
        return ask_for_another_place(flow);
    }
    if (result->incarnation != sandbox->incarnation) {
        note_incarnation(flow, prepare, result);
    }
    lifecycle_move(flow, LIFECYCLE_START);
    sandbox->driver = result->driver;
    sandbox->provider = result->provider;
    sandbox->save_stops = result->save_stops;
    flow->session->default_network = result->default_network;
    sandbox->incarnation = result->incarnation;
    sandbox->saved_whole = sandbox->diff_current = false;
    prepare->former.incarnation = 0;
    prepare->started = prepare->network_revision == flow->session->network.revision;
    return prepare->started ? STAGE_DONE : PREPARE_NETWORK_CHANGED;
}

const Stage START_STAGE = {"start", .begin = start, .take = started, .job = &JOB_SANDBOX_START};

/* A mode is fixed at the start, so a sandbox in the wrong one is stopped. */
static StageEnd switch_mode(Flow *flow, void *state) {
    const SandboxState *sandbox = &flow->session->sandbox;
    if (text_equal(mode_needed(flow, state), sandbox->mode)) {
        return STAGE_DONE;
    }
    workspace_step(flow, &JOB_SANDBOX_STOP, &(StopRequest){sandbox->id, sandbox->incarnation},
                   true);
    return STAGE_WAITS;
}

static StageEnd stopped(Flow *flow, void *state, const Input *input) {
    Prepare *prepare = state;
    prepare->started = false;
    if (++prepare->mode_switches > MODE_SWITCHES_MAX) {
        flow_fail(flow, ERR_NO_READ_ONLY,
                  "the sandbox does not start in the mode that is asked for; upgrade its driver");
    }
    return PREPARE_NOT_RUNNING;
}

const Stage SWITCH_MODE_STAGE = {"switch_mode", .begin = switch_mode, .take = stopped,
                                 .job = &JOB_SANDBOX_STOP};

/* Gives up a damaged snapshot. Returns false if it was the image, which nothing can replace. */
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

/* The former folder is whole, whatever is wrong with the snapshot or with the other driver. */
static void return_to_former(SandboxState *sandbox, Prepare *prepare) {
    sandbox->driver = prepare->former.driver;
    sandbox->id = prepare->former.id;
    sandbox->incarnation = prepare->former.incarnation;
    sandbox->saved_whole = false;
    prepare->former.incarnation = 0;
}

static bool can_move(const SandboxState *sandbox) {
    return !sandbox->incarnation || sandbox->saved_whole;
}

/* Returns whether the sandbox might start if it were placed again. */
static bool mend_start(Flow *flow, Prepare *prepare, const Failure *failure) {
    SandboxState *sandbox = &flow->session->sandbox;
    if (prepare->former.incarnation) {
        return_to_former(sandbox, prepare);
        return true;
    }
    if (text_equal(failure->code, ERR_SANDBOX_LOST)) {
        lifecycle_leave_folder(flow, failure->message);
        return true;
    }
    if (text_equal(failure->code, ERR_SNAPSHOT_DAMAGED)) {
        return drop_source(flow, prepare, failure->message);
    }
    /* A transient failure has had its attempts, and one driver gets no third try. */
    bool movable = !failure->transient && can_move(sandbox) &&
                   !text_equal(sandbox->avoided_driver, sandbox->driver);
    sandbox->avoided_driver = sandbox->driver;
    return movable;
}

StageEnd recover_sandbox(Flow *flow, void *state, const Input *input) {
    Prepare *prepare = state;
    const char *code = input->failure->code;
    prepare->started = false;
    if (++prepare->setbacks > SETBACKS_MAX) {
        return STAGE_FAILED;
    }
    if (text_equal(code, ERR_SANDBOX_STOPPED)) {
        return PREPARE_NOT_RUNNING;
    }
    if (text_equal(code, ERR_WORKER_GONE)) {
        flow->session->sandbox.driver_lost = true;
        return ask_for_another_place(flow);
    }
    if (input->job == &JOB_SANDBOX_START && mend_start(flow, prepare, input->failure)) {
        return ask_for_another_place(flow);
    }
    return STAGE_FAILED;
}

/*
 * Room is no use while the forge is down, so it is given up until the forge has answered. A start
 * may fare better on another driver, which is tried once.
 */
void take_stall(Flow *flow, Prepare *prepare, const JobType *job) {
    const SandboxState *sandbox = &flow->session->sandbox;
    bool holds_room = sandbox_is(flow, SANDBOX_STARTING) ||
                      (sandbox_is(flow, SANDBOX_RUNNING) && !flow->others_at_work);
    if (holds_room && text_equal(job->stream, GITHUB_STREAM)) {
        lifecycle_rest(flow);
        prepare->started = false;
    } else if (job == &JOB_SANDBOX_START && can_move(sandbox) &&
               text_empty(sandbox->avoided_driver)) {
        flow_abandon_waits(flow, flow->run_id, SANDBOX_STREAM);
    }
}
