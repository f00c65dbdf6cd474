/* Place, fetch, start, check out. Each stage runs only if the session's record shows it is owed. */
#include "proto/git_jobs.h"
#include "services/scheduler/placement/job.h"
#include "services/scheduler/workflows/lifecycle.h"
#include "services/scheduler/workflows/workflows.h"
#include "services/scheduler/workflows/workspace.h"

#include <inttypes.h>

/* Enough to lose a driver and every checkpoint, and then try a few drivers. */
#define SETBACKS_MAX 8
/* How long to wait for a driver that has nothing of the session's but its processes. */
#define SAVED_PATIENCE_MS (10 * SECOND_MS)

typedef struct {
    const char *bundle;
    Strings shallow;
    const char *branch_commit; /* if the bundle is of the session's own branch */
    bool branch_gone;
    bool started;
    int64_t setbacks;
} Prepare;

static const WireField FIELDS[] = {
    FIELD(Prepare, bundle),      FIELD(Prepare, shallow), FIELD(Prepare, branch_commit),
    FIELD(Prepare, branch_gone), FIELD(Prepare, started), FIELD(Prepare, setbacks),
};
static const WireType STATE = WIRE_TYPE(Prepare, FIELDS);

static const WireField INPUT_FIELDS[] = {
    FIELD(PrepareInput, for_diff),
};
static const WireType INPUT = WIRE_TYPE(PrepareInput, INPUT_FIELDS);

static bool needs_checkout(const Flow *flow) {
    const Checkout *root = session_root(flow->session);
    return *root->repo && !root->present;
}

static bool resorts_to_branch(const Flow *flow, const Prepare *prepare) {
    return !text_empty(flow->session->sandbox.loss) &&
           *session_root(flow->session)->pushed_commit && !prepare->branch_gone;
}

static void ask_for_room(Flow *flow) {
    SandboxState *sandbox = &flow->session->sandbox;
    life_move(flow, LIFE_ASK);
    sandbox->asked_ms = max_int(flow->now_ms, sandbox->asked_ms + 1);
    flow_step(flow, &JOB_SANDBOX_PLACE, &(PlaceRequest){sandbox->asked_ms}, (StepOptions){0});
}

/* The census finds a sandbox's session by the run that its id is made from. */
static void name_folder(Flow *flow) {
    SandboxState *sandbox = &flow->session->sandbox;
    Slice run = slice_of(flow->run_id);
    slice_split(&run, '_');
    Slice root_run = slice_split(&run, '-');
    sandbox->id =
        arena_printf(flow->arena, "sbx_%.*s_%" PRId64, SLICE_ARG(root_run), ++sandbox->generation);
}

static void placed(Flow *flow, const char *driver) {
    SandboxState *sandbox = &flow->session->sandbox;
    if (!text_equal(driver, sandbox->driver)) {
        life_leave_folder(flow, "the driver that held it has gone away");
    }
    if (!sandbox->incarnation) {
        name_folder(flow);
    }
    sandbox->driver = driver;
    sandbox->adrift = false;
    life_move(flow, LIFE_PLACE);
}

static void fetch(Flow *flow, const Prepare *prepare) {
    const Checkout *root = session_root(flow->session);
    const char *branch = resorts_to_branch(flow, prepare) ? flow->session->branch : root->base;
    flow_step(flow, &JOB_GIT_FETCH, &(FetchRequest){root->repo, branch}, (StepOptions){0});
}

static void fetched(Flow *flow, Prepare *prepare, const FetchResult *result) {
    Checkout *root = session_root(flow->session);
    prepare->bundle = result->bundle;
    prepare->shallow = result->shallow;
    if (resorts_to_branch(flow, prepare)) {
        prepare->branch_commit = result->commit;
        root->committed_tree = root->pushed_tree;
    } else {
        root->base = result->base;
        root->base_commit = result->commit;
    }
}

static void start(Flow *flow) {
    const SandboxState *sandbox = &flow->session->sandbox;
    bool has_checkpoint = sandbox->checkpoints.count > 0;
    bool restores = has_checkpoint && !sandbox->incarnation;
    bool saved = !sandbox->incarnation || sandbox->sealed ||
                 (has_checkpoint && !sandbox->unsaved && !sandbox->save_failed);
    StartRequest request = {sandbox->id, sandbox->incarnation,
                            restores ? sandbox->checkpoints.items->reference : ""};
    flow_step(flow, &JOB_SANDBOX_START, &request,
              (StepOptions){sandbox->driver, .patience_ms = saved ? SAVED_PATIENCE_MS : 0});
}

static void started(Flow *flow, Prepare *prepare, const StartResult *result) {
    SandboxState *sandbox = &flow->session->sandbox;
    if (result->incarnation != sandbox->incarnation) {
        bool restored = !sandbox->incarnation && sandbox->checkpoints.count;
        JsonMember event[] = {
            {"sandbox_id", json_string(sandbox->id)},
            {"driver", json_string(result->driver)},
            {"incarnation", json_integer(result->incarnation)},
            {"snapshot_id", json_text_or_null(restored ? sandbox->checkpoints.items->id : NULL)},
        };
        flow_event(flow, "sandbox.started", JSON_FROM(event));
        sandbox->ends_ms = result->lifetime_ms ? flow->now_ms + result->lifetime_ms : 0;
    }
    life_move(flow, LIFE_START);
    sandbox->driver = result->driver;
    sandbox->provider = result->provider;
    sandbox->save_stops = result->save_stops;
    sandbox->incarnation = result->incarnation;
    sandbox->sealed = sandbox->diff_current = false;
    prepare->started = true;
}

static void check_out(Flow *flow, const Prepare *prepare) {
    const Checkout *root = session_root(flow->session);
    CheckoutRequest request = {
        .sandbox = workspace_target(flow),
        .bundle = prepare->bundle,
        .shallow = prepare->shallow,
        .commit = text_empty(prepare->branch_commit) ? root->base_commit : prepare->branch_commit,
        .base = root->base,
        .branch = flow->session->branch,
        .base_commit = root->base_commit,
    };
    workspace_step(flow, &JOB_SANDBOX_CHECKOUT, &request, true);
}

static void checked_out(Flow *flow) {
    Checkout *root = session_root(flow->session);
    root->present = true;
    flow_event(flow, "repo.checked_out",
               json_pack("{ss ss ss ss}", "repo", root->repo, "base", root->base, "commit",
                         root->base_commit, "branch", flow->session->branch));
}

static void proceed(Flow *flow, const Prepare *prepare) {
    Checkout *root = session_root(flow->session);
    if (flow->ending) {
        return;
    }
    if (!life_is(flow, SANDBOX_STARTING) && !life_is(flow, SANDBOX_RUNNING)) {
        ask_for_room(flow);
    } else if (needs_checkout(flow) && !*prepare->bundle) {
        fetch(flow, prepare);
    } else if (!prepare->started) {
        start(flow);
    } else if (needs_checkout(flow)) {
        check_out(flow, prepare);
    } else if (root->inherited && *root->repo) {
        BranchRequest request = {workspace_target(flow), flow->session->branch};
        workspace_step(flow, &JOB_SANDBOX_BRANCH, &request, true);
    } else {
        root->present = true;
        life_announce_loss(flow, !text_empty(prepare->branch_commit));
        flow_succeed(flow, json_object());
    }
}

/* Whether there is another way on. If so, a step has been issued. */
static bool recover(Flow *flow, Prepare *prepare, const Input *input) {
    SandboxState *sandbox = &flow->session->sandbox;
    const Failure *failure = input->failure;
    bool starting = input->job == &JOB_SANDBOX_START;
    prepare->started &= input->job == &JOB_GIT_FETCH;
    if (text_equal(failure->code, ERR_WORKER_GONE)) {
        sandbox->adrift = true;
        ask_for_room(flow);
    } else if (starting && text_equal(failure->code, ERR_SANDBOX_LOST)) {
        life_leave_folder(flow, "its files were no longer on its driver's disk");
        ask_for_room(flow);
    } else if (starting && text_equal(failure->code, ERR_SNAPSHOT_DAMAGED)) {
        life_drop_checkpoint(flow, failure->message);
        ask_for_room(flow);
    } else if (failure->transient) {
        return false; /* it has had its attempts */
    } else if (starting && (sandbox->sealed || !sandbox->incarnation)) {
        ask_for_room(flow); /* a driver that keeps failing is soon passed over */
    } else if (input->job == &JOB_GIT_FETCH && resorts_to_branch(flow, prepare)) {
        prepare->branch_gone = true;
        proceed(flow, prepare);
    } else if (text_equal(failure->code, ERR_SANDBOX_STOPPED)) {
        proceed(flow, prepare);
    } else {
        return false;
    }
    return true;
}

static void begin(Flow *flow, const PrepareInput *input) {
    if (input->for_diff && session_diff_is_stored(flow->session)) {
        flow_succeed(flow, json_object());
    } else if (flow->session->archived) {
        flow_fail(flow, "session_archived", "the session has been archived");
    }
}

static void advance(Flow *flow, void *state, const Input *input) {
    Prepare *prepare = state;
    if (input->kind == INPUT_LAST) {
        if (life_is(flow, SANDBOX_WAITING) || life_is(flow, SANDBOX_STARTING)) {
            life_rest(flow);
        }
        return;
    }
    if (input->failure) {
        if (flow->ending || ++prepare->setbacks > SETBACKS_MAX || !recover(flow, prepare, input)) {
            flow_pass_failure(flow, input);
        }
        return;
    }
    if (input->kind == INPUT_START) {
        begin(flow, input->value);
    } else if (input->job == &JOB_SANDBOX_PLACE && !flow->ending) {
        placed(flow, ((const PlaceResult *)input->value)->driver);
    } else if (input->job == &JOB_GIT_FETCH) {
        fetched(flow, prepare, input->value);
    } else if (input->job == &JOB_SANDBOX_START) {
        started(flow, prepare, input->value);
    } else if (input->job == &JOB_SANDBOX_CHECKOUT) {
        checked_out(flow);
    } else if (input->job == &JOB_SANDBOX_BRANCH) {
        session_root(flow->session)->inherited = false;
    }
    proceed(flow, prepare);
}

const Workflow PREPARE_WORKFLOW = {
    .name = "prepare",
    .version = 2,
    .input = &INPUT,
    .state = &STATE,
    .lane = LANE_SANDBOX,
    .quiet = true,
    .restartable = true,
    .advance = advance,
};
