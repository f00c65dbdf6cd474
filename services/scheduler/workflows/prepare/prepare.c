/*
 * `prepare` ends with the session's sandbox running, and with its repositories checked out and set
 * up. A stage that finds its work done ends at once, so the same table serves a new session, a wake
 * and a recovery; and for a sandbox that is running already, it only confirms that.
 */
#include "services/scheduler/workflows/prepare/stages.h"
#include "services/scheduler/workflows/sandbox/lifecycle.h"

static StageEnd finish(Flow *flow, void *state) {
    const Prepare *prepare = state;
    session_root(flow->session)->present = true;
    lifecycle_announce_loss(flow, prepare->from_branch);
    flow_succeed(flow, json_object());
    return STAGE_DONE;
}

static const Stage FINISH_STAGE = {"finish", finish};

/* A stage that has nothing to do ends at once, as most do for a sandbox that is only woken. */
// clang-format off
static const Move MOVES[] = {
    /* When this stage        has ended so,            this one begins. */
    {&PLACE_STAGE,            STAGE_DONE,              &SUBMODULE_ACCESS_STAGE},
    /* A repository is fetched before the start, because it names the image to start from. */
    {&SUBMODULE_ACCESS_STAGE, STAGE_DONE,              &FETCH_STAGE},
    {&FETCH_STAGE,            STAGE_DONE,              &FIND_TEMPLATE_STAGE},
    {&FIND_TEMPLATE_STAGE,    STAGE_DONE,              &CHOOSE_PULL_STAGE},
    {&CHOOSE_PULL_STAGE,      STAGE_DONE,              &START_STAGE},
    {&START_STAGE,            PREPARE_NETWORK_CHANGED, &START_STAGE},
    {&START_STAGE,            STAGE_DONE,              &SWITCH_MODE_STAGE},
    /* A mode is fixed at the start, so a sandbox in the wrong one is stopped and started anew. */
    {&SWITCH_MODE_STAGE,      PREPARE_NOT_RUNNING,     &PLACE_STAGE},
    {&SWITCH_MODE_STAGE,      STAGE_DONE,              &PULL_STAGE},
    /* A dev container's image is unpacked in one mode, and becomes the system in the next. */
    {&PULL_STAGE,             PREPARE_ONE_DONE,        &SWITCH_MODE_STAGE},
    {&PULL_STAGE,             PREPARE_NONE_LEFT,       &CHECK_OUT_STAGE},
    /* Each repository is fetched and checked out in turn, and may bring submodules along. */
    {&CHECK_OUT_STAGE,        PREPARE_ONE_DONE,        &SUBMODULE_ACCESS_STAGE},
    {&CHECK_OUT_STAGE,        PREPARE_NONE_LEFT,       &SWITCH_BRANCH_STAGE},
    /* Only files that came from another session are on the wrong branch. */
    {&SWITCH_BRANCH_STAGE,    PREPARE_ONE_DONE,        &SWITCH_MODE_STAGE},
    {&SWITCH_BRANCH_STAGE,    PREPARE_NONE_LEFT,       &SET_UP_STAGE},
    /* What comes next may need another mode: root for a set-up, and read-only once all is done. */
    {&SET_UP_STAGE,           PREPARE_ONE_DONE,        &TIDY_STAGE},
    {&TIDY_STAGE,             PREPARE_ONE_DONE,        &SWITCH_MODE_STAGE},
    {&SET_UP_STAGE,           PREPARE_NONE_LEFT,       &START_SCRIPT_STAGE},
    {&START_SCRIPT_STAGE,     PREPARE_ONE_DONE,        &SWITCH_MODE_STAGE},
    {&START_SCRIPT_STAGE,     PREPARE_NONE_LEFT,       &FINISH_STAGE},
    /* After a setback it starts over, and passes over whatever is still done. */
    {ANY_STAGE,               PREPARE_NOT_RUNNING,     &PLACE_STAGE},
    {ANY_STAGE,               PREPARE_FELL_BACK,       &PLACE_STAGE},
};
// clang-format on

static const Stage *recall(const void *state, const Input *input, const SessionState *session) {
    const Prepare *prepare = state;
    if (input->job != &JOB_SANDBOX_EXEC) {
        return NULL;
    }
    if (session_is_provisioned(session)) {
        return &START_SCRIPT_STAGE;
    }
    return prepare->setup_ran ? &TIDY_STAGE : &SET_UP_STAGE;
}

static const StageTable TABLE = {MOVES, COUNT_OF(MOVES), recover_sandbox, recall};

static void begin(Flow *flow, Prepare *prepare, const PrepareInput *input) {
    prepare->input = *input;
    if (input->for_diff && session_diff_is_stored(flow->session)) {
        flow_succeed(flow, json_object());
    } else if (flow->session->archived) {
        flow_fail(flow, ERR_ARCHIVED, "the session has been archived");
    } else if (workspace_exists(flow->session)) {
        require_variables(flow, prepare);
    }
    stages_start(&TABLE, flow, prepare, &prepare->stage);
}

/* Room that was asked for and never used is given back. */
static void clean_up(Flow *flow) {
    flow->session->sandbox.driver_lost = false;
    flow->session->sandbox.avoided_driver = "";
    if (sandbox_is(flow, SANDBOX_WAITING) || sandbox_is(flow, SANDBOX_STARTING)) {
        lifecycle_rest(flow);
    }
}

static void advance(Flow *flow, void *state, const Input *input) {
    Prepare *prepare = state;
    if (input->kind == INPUT_START) {
        begin(flow, prepare, input->value);
    } else if (input->kind == INPUT_STALLED) {
        take_stall(flow, prepare, input->job);
    } else if (input->kind == INPUT_LAST) {
        clean_up(flow);
    } else if (!(input->failure && flow->ending)) {
        stages_take(&TABLE, flow, prepare, &prepare->stage, input);
    }
}

static const WireField INPUT_FIELDS[] = {
    FIELD("for_diff", PrepareInput, for_diff), FIELD("building", PrepareInput, building),
    FIELD("image", PrepareInput, image),       FIELD("mode", PrepareInput, mode),
    FIELD("strict", PrepareInput, strict),
};
static const WireType INPUT = WIRE_TYPE(PrepareInput, INPUT_FIELDS);

static const WireField FIELDS[] = {
    FIELD("stage", Prepare, stage),
    STRUCT_FIELD("input", Prepare, input, INPUT),
    FIELD("setbacks", Prepare, setbacks),
    FIELD("restarts", Prepare, mode_switches),
    FIELD("started", Prepare, started),
    FIELD("provider", Prepare, provider),
    FIELD("templates_exist", Prepare, templates_exist),
    FIELD("on_default", Prepare, on_default),
    FIELD("template_chosen", Prepare, template_chosen),
    FIELD("prebuild_unusable", Prepare, prebuild_unusable),
    FIELD("bundle", Prepare, fetched.bundle),
    ARRAY_FIELD("links", Prepare, fetched.links, WIRE_BUNDLE_LINK),
    FIELD("links_failed", Prepare, fetched.links_failed),
    FIELD("is_empty", Prepare, fetched.is_empty),
    FIELD("shallow", Prepare, fetched.shallow),
    FIELD("image", Prepare, image),
    FIELD("has_start", Prepare, fetched.has_start_script),
    FIELD("branch_commit", Prepare, fetched.branch_commit),
    FIELD("branch_gone", Prepare, fetched.branch_gone),
    FIELD("setup_ran", Prepare, setup_ran),
    FIELD("start_at", Prepare, start_at),
    FIELD("from_branch", Prepare, from_branch),
    FIELD("former_driver", Prepare, former.driver),
    FIELD("former_id", Prepare, former.id),
    FIELD("former_incarnation", Prepare, former.incarnation),
    FIELD("network_revision", Prepare, network_revision),
};
static const WireType STATE = WIRE_TYPE(Prepare, FIELDS);

const Workflow PREPARE_WORKFLOW = {
    .name = "prepare",
    .version = 5,
    .input = &INPUT,
    .state = &STATE,
    .lane = LANE_SANDBOX,
    .quiet = true,
    .restartable = true,
    .advance = advance,
    .hears_stalls = true,
};
