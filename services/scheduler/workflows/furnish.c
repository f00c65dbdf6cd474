#include "services/scheduler/workflows/furnish.h"

#include "common/base/asset.h"
#include "proto/git_jobs.h"
#include "services/scheduler/placement/job.h"
#include "services/scheduler/workflows/workspace.h"

#define SETUP_SCRIPT ".outboard/setup.sh"
#define START_SCRIPT ".outboard/start.sh"
#define START_TIMEOUT_S 300
/* What repository_script.sh exits with if there is no such file. */
#define ABSENT_STATUS 199

extern const Assets SCHEDULER_ASSETS;

static bool needs_checkout(const Flow *flow) {
    const Checkout *root = session_root(flow->session);
    return *root->repo && !root->present;
}

static bool resorts_to_branch(const Flow *flow, const Prepare *prepare) {
    return !text_empty(flow->session->sandbox.loss) &&
           *session_root(flow->session)->pushed_commit && !prepare->branch_gone;
}

static bool needs_setup(const Flow *flow) {
    const Checkout *root = session_root(flow->session);
    if (!needs_checkout(flow)) {
        return root->setup_owed;
    }
    return *root->setup && !text_equal(root->setup, flow->session->sandbox.template.setup);
}

const char *furnish_mode(const Flow *flow, const Prepare *prepare) {
    bool on_image = !text_empty(flow->session->sandbox.template.image);
    const Checkout *root = session_root(flow->session);
    bool furnished =
        !needs_checkout(flow) && !root->setup_owed && !(root->inherited && *root->repo);
    if (furnished && flow->session->policy.read_only) {
        return MODE_READ_ONLY;
    }
    return needs_setup(flow) && on_image ? MODE_ROOT : prepare->input.mode;
}

bool furnish_before_start(Flow *flow, const Prepare *prepare) {
    const SandboxState *sandbox = &flow->session->sandbox;
    const Checkout *root = session_root(flow->session);
    const char *image = *prepare->input.image ? prepare->input.image : prepare->image;
    if (needs_checkout(flow) && !*prepare->bundle) {
        FetchRequest request = resorts_to_branch(flow, prepare)
                                   ? (FetchRequest){root->repo, flow->session->branch}
                                   : (FetchRequest){root->repo, root->base, root->asked_commit};
        flow_step(flow, &JOB_GIT_FETCH, &request, (StepOptions){0});
        return true;
    }
    if (sandbox->incarnation || sandbox->checkpoints.count || prepare->template_chosen ||
        (!prepare->templates_exist && !*image)) {
        return false;
    }
    bool prebuilt = !prepare->input.building && !prepare->prebuild_unusable;
    FindRequest request = {prepare->provider, image, prebuilt ? root->repo : "", root->setup};
    flow_step(flow, &JOB_TEMPLATE_FIND, &request, (StepOptions){0});
    return true;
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
        .held_commit = flow->session->sandbox.template.commit,
    };
    workspace_step(flow, &JOB_SANDBOX_CHECKOUT, &request, true);
}

static void run_script(Flow *flow, const char *path, int64_t timeout_s) {
    workspace_exec(flow,
                   arena_printf(flow->arena, "set -- %s\n%s", path,
                                asset_get(&SCHEDULER_ASSETS, "repository_script.sh").data),
                   timeout_s);
}

bool furnish_after_start(Flow *flow, const Prepare *prepare) {
    const Checkout *root = session_root(flow->session);
    if (needs_checkout(flow)) {
        check_out(flow, prepare);
    } else if (root->inherited && *root->repo) {
        BranchRequest request = {workspace_target(flow), flow->session->branch};
        workspace_step(flow, &JOB_SANDBOX_BRANCH, &request, true);
    } else if (root->setup_owed && prepare->setup_ran) {
        workspace_exec(flow, asset_get(&SCHEDULER_ASSETS, "after_setup.sh").data, START_TIMEOUT_S);
    } else if (root->setup_owed) {
        run_script(flow, SETUP_SCRIPT, COMMAND_MAX_TIMEOUT_S);
    } else if (flow->session->sandbox.start_owed && !prepare->input.building) {
        run_script(flow, START_SCRIPT, START_TIMEOUT_S);
    } else {
        return false;
    }
    return true;
}

void furnish_check_variables(Flow *flow, const Prepare *prepare) {
    SCOPED(Buf) missing = {0};
    EACH (name, session_root(flow->session)->variables) {
        bool set = false;
        EACH (secret, flow->keyring->secrets) {
            set |= text_equal(secret->name, *name);
        }
        if (!set) {
            buf_printf(&missing, "%s%s", missing.len ? ", " : "", *name);
        }
    }
    if (missing.len && !prepare->input.for_diff && text_empty(flow->keyring->fault)) {
        flow_fail(flow, "missing_variables",
                  arena_printf(flow->arena,
                               "the repository's .outboard/env needs %s; set each with `outboard "
                               "secrets set` or PUT /v1/secrets/NAME",
                               missing.data));
    }
}

static void fetched(Flow *flow, Prepare *prepare, const FetchResult *result) {
    Checkout *root = session_root(flow->session);
    prepare->bundle = result->bundle;
    prepare->shallow = result->shallow;
    prepare->image = result->image;
    prepare->has_start = result->has_start;
    root->setup = result->setup;
    root->variables = result->variables;
    furnish_check_variables(flow, prepare);
    if (resorts_to_branch(flow, prepare)) {
        prepare->branch_commit = result->commit;
        root->committed_tree = root->pushed_tree;
    } else {
        root->base = result->base;
        root->base_commit = result->commit;
    }
}

static void checked_out(Flow *flow, const Prepare *prepare) {
    Checkout *root = session_root(flow->session);
    root->setup_owed = needs_setup(flow);
    root->present = true;
    flow->session->sandbox.start_owed = prepare->has_start;
    flow_event(flow, "repo.checked_out",
               json_pack("{ss ss ss ss}", "repo", root->repo, "base", root->base, "commit",
                         root->base_commit, "branch", flow->session->branch));
}

/* A session can often do without, and its agent may be the one to mend the script. */
static void script_ended(Flow *flow, Prepare *prepare, const ExecResult *result) {
    Checkout *root = session_root(flow->session);
    const char *path = root->setup_owed ? SETUP_SCRIPT : START_SCRIPT;
    bool tidied = root->setup_owed && prepare->setup_ran;
    prepare->setup_ran = root->setup_owed && !tidied;
    flow->session->sandbox.start_owed &= root->setup_owed;
    root->setup_owed &= !tidied;
    if (tidied || (!root->setup_owed && result->exit_code == ABSENT_STATUS)) {
        return;
    }
    const char *complaint = exec_complaint(flow->arena, path, result);
    JsonMember event[] = {
        {"script", json_string(path)},
        {"exit_code", json_integer(result->exit_code)},
        {"stdout", json_text(result->out)},
        {"stderr", json_text(result->err)},
        {"failure", json_text_or_null(complaint)},
    };
    flow_event(flow, "script.finished", JSON_FROM(event));
    if (complaint && prepare->input.building) {
        flow_fail(flow, "setup_failed", complaint);
    } else if (complaint) {
        workspace_notify(flow, complaint);
    }
}

void furnish_take(Flow *flow, Prepare *prepare, const Input *input) {
    if (input->job == &JOB_GIT_FETCH) {
        fetched(flow, prepare, input->value);
    } else if (input->job == &JOB_TEMPLATE_FIND) {
        flow->session->sandbox.template = *(const Template *)input->value;
        prepare->template_chosen = true;
    } else if (input->job == &JOB_SANDBOX_CHECKOUT) {
        checked_out(flow, prepare);
    } else if (input->job == &JOB_SANDBOX_BRANCH) {
        session_root(flow->session)->inherited = false;
    } else if (input->job == &JOB_SANDBOX_EXEC && !flow->ending) {
        script_ended(flow, prepare, input->value);
    }
}

bool furnish_forgo(Flow *flow, Prepare *prepare, const Input *input) {
    if (input->job == &JOB_GIT_FETCH && resorts_to_branch(flow, prepare) &&
        text_equal(input->failure->code, "base_not_found")) {
        prepare->branch_gone = true;
        return true;
    }
    if (input->job == &JOB_SANDBOX_CHECKOUT && *prepare->branch_commit &&
        !input->failure->transient && !text_equal(input->failure->code, ERR_WORKER_GONE)) {
        /* The branch has grown, or been rebased, too far from the base for one bundle. */
        prepare->branch_gone = true;
        prepare->bundle = prepare->branch_commit = session_root(flow->session)->committed_tree = "";
        return true;
    }
    if (input->job == &JOB_SANDBOX_EXEC && text_equal(input->failure->code, ERR_INTERRUPTED)) {
        script_ended(flow, prepare, &(ExecResult){.exit_code = -1, .ending = ERR_INTERRUPTED});
        return true;
    }
    return false;
}
