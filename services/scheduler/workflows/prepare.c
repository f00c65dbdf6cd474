/* Fetch, start, check out. The first and last happen only until they have succeeded once. */
#include "proto/git_jobs.h"
#include "services/scheduler/workflows/workflows.h"
#include "services/scheduler/workflows/workspace.h"

typedef struct {
    const char *bundle;
    Strings shallow;
} Prepare;

static const WireField FIELDS[] = {
    FIELD(Prepare, bundle),
    FIELD(Prepare, shallow),
};
static const WireType STATE = WIRE_TYPE(Prepare, FIELDS);

static bool needs_checkout(const Checkout *root) {
    return *root->repo && !root->present;
}

static void start_sandbox(Flow *flow) {
    SandboxState *sandbox = &flow->session->sandbox;
    if (!*sandbox->driver) {
        /* A start that went unanswered may have left a sandbox behind, so each gets a new id. */
        Slice run = slice_of(flow->run_id);
        slice_split(&run, '_');
        Slice root_run = slice_split(&run, '-');
        sandbox->id = arena_printf(flow->arena, "sbx_%.*s", SLICE_ARG(root_run));
    }
    SandboxTarget target = workspace_target(flow);
    workspace_step(flow, &JOB_SANDBOX_START, &target, false);
}

static void begin(Flow *flow) {
    const Checkout *root = session_root(flow->session);
    if (flow->session->archived) {
        flow_fail(flow, "session_archived", "the session has been archived");
    } else if (needs_checkout(root)) {
        flow_step(flow, &JOB_GIT_FETCH, &(FetchRequest){root->repo, root->base}, (StepOptions){0});
    } else {
        start_sandbox(flow);
    }
}

static void fetched(Flow *flow, Prepare *prepare, const FetchResult *result) {
    Checkout *root = session_root(flow->session);
    root->base = result->base;
    root->base_commit = result->commit;
    *prepare = (Prepare){result->bundle, result->shallow};
    start_sandbox(flow);
}

static void started(Flow *flow, const Prepare *prepare, const StartResult *result) {
    SandboxState *sandbox = &flow->session->sandbox;
    if (result->incarnation != sandbox->incarnation) {
        flow_event(flow, "sandbox.started",
                   json_pack("{ss ss sI}", "sandbox_id", sandbox->id, "driver", result->driver,
                             "incarnation", result->incarnation));
    }
    *sandbox = (SandboxState){sandbox->id, result->driver, SANDBOX_RUNNING, result->incarnation};
    Checkout *root = session_root(flow->session);
    if (!needs_checkout(root)) {
        root->present = true;
        flow_succeed(flow, json_object());
        return;
    }
    CheckoutRequest request = {workspace_target(flow), prepare->bundle, prepare->shallow,
                               root->base_commit,      root->base,      flow->session->branch};
    workspace_step(flow, &JOB_SANDBOX_CHECKOUT, &request, true);
}

static void checked_out(Flow *flow) {
    Checkout *root = session_root(flow->session);
    root->present = true;
    flow_event(flow, "repo.checked_out",
               json_pack("{ss ss ss ss}", "repo", root->repo, "base", root->base, "commit",
                         root->base_commit, "branch", flow->session->branch));
    flow_succeed(flow, json_object());
}

static void advance(Flow *flow, void *state, const Input *input) {
    if (input->kind == INPUT_START) {
        begin(flow);
    } else if (flow_pass_failure(flow, input)) {
        return;
    } else if (input->job == &JOB_GIT_FETCH) {
        fetched(flow, state, input->value);
    } else if (input->job == &JOB_SANDBOX_START) {
        started(flow, state, input->value);
    } else if (input->job == &JOB_SANDBOX_CHECKOUT) {
        checked_out(flow);
    }
}

const Workflow PREPARE_WORKFLOW = {
    .name = "prepare",
    .version = 1,
    .input = &WIRE_NOTHING,
    .state = &STATE,
    .lane = LANE_SANDBOX,
    .quiet = true,
    .advance = advance,
};
