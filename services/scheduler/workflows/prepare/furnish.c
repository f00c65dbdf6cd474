#include "services/scheduler/workflows/prepare/furnish.h"

#include "common/base/asset.h"
#include "common/base/buf.h"
#include "proto/messages/forge_jobs.h"
#include "proto/messages/placement_jobs.h"
#include "services/scheduler/workflows/prepare/submodules.h"
#include "services/scheduler/workflows/sandbox/network.h"
#include "services/scheduler/workflows/sandbox/workspace.h"

#define SETUP_SCRIPT ".outboard/setup.sh"
#define START_SCRIPT ".outboard/start.sh"
#define START_TIMEOUT_S 300
/* What repository_script.sh exits with if there is no such file. */
#define ABSENT_STATUS 199

extern const Assets SCHEDULER_ASSETS;

static bool is_absent(const Checkout *checkout) {
    return *checkout->repo && !checkout->present;
}

static bool is_inherited(const Checkout *checkout) {
    return *checkout->repo && checkout->inherited;
}

static bool owes_setup(const Checkout *checkout) {
    return checkout->setup_owed;
}

/* The checkouts go through each stage in order, so this is also the one whose step has ended. */
static Checkout *first(const Flow *flow, bool (*fits)(const Checkout *)) {
    EACH (checkout, flow->session->checkouts) {
        if (fits(checkout)) {
            return checkout;
        }
    }
    return NULL;
}

static bool resorts_to_branch(const Flow *flow, const Prepare *prepare, const Checkout *checkout) {
    return !text_empty(flow->session->sandbox.loss) && *checkout->remote.pushed_commit &&
           !prepare->branch_gone;
}

static bool needs_setup(const Flow *flow, const Checkout *checkout) {
    if (!is_absent(checkout)) {
        return checkout->setup_owed;
    }
    return *checkout->setup &&
           (*checkout->path || !text_equal(checkout->setup, flow->session->sandbox.template.setup));
}

const char *furnish_mode(const Flow *flow, const Prepare *prepare) {
    bool furnished = true;
    bool sets_up = false;
    EACH (checkout, flow->session->checkouts) {
        furnished &= !is_absent(checkout) && !owes_setup(checkout) && !is_inherited(checkout);
        sets_up |= needs_setup(flow, checkout);
    }
    if (furnished && flow->session->policy.read_only) {
        return MODE_READ_ONLY;
    }
    bool on_image = !text_empty(flow->session->sandbox.template.image);
    return sets_up && on_image ? MODE_ROOT : prepare->input.mode;
}

static void fetch(Flow *flow, const Prepare *prepare, Checkout *checkout) {
    if (checkout->submodule && !*checkout->access && submodule_ask_access(flow, checkout)) {
        return;
    }
    FetchRequest request = fetch_request(flow, checkout,
                                         resorts_to_branch(flow, prepare, checkout)
                                             ? session_branch_of(flow->session, checkout)
                                             : NULL);
    flow_step(flow, &JOB_GIT_FETCH, &request,
              (StepOptions){.peer_known = !text_empty(checkout->base_commit)});
}

bool furnish_before_start(Flow *flow, const Prepare *prepare) {
    const SandboxState *sandbox = &flow->session->sandbox;
    const Checkout *root = session_root(flow->session);
    const char *image = *prepare->input.image ? prepare->input.image : prepare->image;
    Checkout *absent = first(flow, is_absent);
    if (absent && !*prepare->bundle) {
        fetch(flow, prepare, absent);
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

static void check_out(Flow *flow, const Prepare *prepare, const Checkout *checkout) {
    CheckoutRequest request = {
        .sandbox = workspace_target(flow),
        .bundle = prepare->bundle,
        .shallow = prepare->shallow,
        .commit = *prepare->branch_commit ? prepare->branch_commit : checkout->base_commit,
        .base = checkout->base,
        .branch = session_branch_of(flow->session, checkout),
        .base_commit = checkout->base_commit,
        .held_commit = *checkout->path ? "" : flow->session->sandbox.template.commit,
        .path = checkout->path,
    };
    workspace_step(flow, &JOB_SANDBOX_CHECKOUT, &request, true);
}

static void run_in(Flow *flow, const Checkout *checkout, const char *asset, const char *argument,
                   int64_t timeout_s) {
    SCOPED(Buf) command = {0};
    buf_add(&command, S("cd "));
    shell_quote(&command, slice_of(arena_printf(flow->arena, "./%s", checkout->path)));
    buf_printf(&command, " || exit %d\nset -- %s\n%s", ABSENT_STATUS, argument,
               asset_get(&SCHEDULER_ASSETS, asset).data);
    workspace_exec(flow, buf_text(&command), timeout_s);
}

/* NULL once all have run. Submodules have none, and nor has a folder of repositories. */
static const Checkout *next_to_start(Flow *flow, Prepare *prepare) {
    SessionState *session = flow->session;
    for (; session->sandbox.start_owed && (size_t)prepare->start_at < session->checkouts.count;
         prepare->start_at++) {
        const Checkout *checkout = &session->checkouts.items[prepare->start_at];
        if (!checkout->submodule && (*checkout->repo || session->checkouts.count == 1)) {
            return checkout;
        }
    }
    session->sandbox.start_owed = false;
    return NULL;
}

bool furnish_after_start(Flow *flow, Prepare *prepare) {
    const Checkout *absent = first(flow, is_absent);
    const Checkout *inherited = first(flow, is_inherited);
    const Checkout *bare = first(flow, owes_setup);
    submodules_name_twins(flow); /* a fork has left its original's names behind */
    if (absent) {
        check_out(flow, prepare, absent);
    } else if (inherited) {
        BranchRequest request = {workspace_target(flow),
                                 session_branch_of(flow->session, inherited), inherited->path};
        workspace_step(flow, &JOB_SANDBOX_BRANCH, &request, true);
    } else if (bare && prepare->setup_ran) {
        run_in(flow, bare, "after_setup.sh", "", START_TIMEOUT_S);
    } else if (bare) {
        run_in(flow, bare, "repository_script.sh", SETUP_SCRIPT, COMMAND_MAX_TIMEOUT_S);
    } else {
        const Checkout *idle = prepare->input.building ? NULL : next_to_start(flow, prepare);
        if (idle) {
            run_in(flow, idle, "repository_script.sh", START_SCRIPT, START_TIMEOUT_S);
        }
        return idle != NULL;
    }
    return true;
}

static void add_missing(const Flow *flow, Strings variables, Buf *missing) {
    EACH (name, variables) {
        bool set = false;
        EACH (secret, flow->keyring->secrets) {
            set |= text_equal(secret->name, *name);
        }
        if (!set) {
            buf_printf(missing, "%s%s", missing->len ? ", " : "", *name);
        }
    }
}

void furnish_check_variables(Flow *flow, const Prepare *prepare) {
    SCOPED(Buf) missing = {0};
    EACH (checkout, flow->session->checkouts) {
        add_missing(flow, checkout->variables, &missing);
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
    Checkout *checkout = first(flow, is_absent);
    prepare->bundle = result->bundle;
    prepare->shallow = result->shallow;
    prepare->has_start = result->has_start && !checkout->submodule;
    if (!checkout->submodule) {
        prepare->image = result->image;
        checkout->setup = result->setup;
        checkout->variables = result->variables;
        furnish_check_variables(flow, prepare);
    }
    if (resorts_to_branch(flow, prepare, checkout)) {
        prepare->branch_commit = checkout->synced_commit = result->commit;
        checkout->committed_tree = checkout->remote.pushed_tree;
    } else {
        checkout->base = result->base;
        checkout->base_commit = result->commit;
        checkout->synced_commit = "";
        checkout->remote.branch = checkout->remote.direct ? result->base : checkout->remote.branch;
    }
    checkout->behind &= checkout_has_sent(checkout) &&
                        !text_equal(result->base, session_branch_of(flow->session, checkout));
    submodules_adopt(flow, checkout->path, result);
}

static void checked_out(Flow *flow, Prepare *prepare) {
    SessionState *session = flow->session;
    Checkout *checkout = first(flow, is_absent);
    checkout->setup_owed = needs_setup(flow, checkout);
    session->sandbox.start_owed =
        prepare->has_start || (session->sandbox.start_owed && workspace_exists(session));
    checkout->present = session_root(session)->present = true;
    prepare->from_branch |= *prepare->branch_commit != '\0';
    prepare->bundle = prepare->branch_commit = "";
    prepare->branch_gone = false;
    JsonMember event[] = {
        {"repo", json_string(checkout->repo)},
        {"base", json_string(checkout->base)},
        {"commit", json_string(checkout->base_commit)},
        {"branch", json_string(session_branch_of(session, checkout))},
        {"path", json_string(checkout->path)},
    };
    flow_event(flow, "repo.checked_out", JSON_FROM(event));
}

/* A session can often do without, and its agent may be the one to mend the script. */
static void report_script(Flow *flow, const char *path, const ExecResult *result, bool needed) {
    const char *complaint = exec_complaint(flow->arena, path, result);
    JsonMember event[] = {
        {"script", json_string(path)},
        {"exit_code", json_integer(result->exit_code)},
        {"stdout", json_text(result->out)},
        {"stderr", json_text(result->err)},
        {"failure", json_text_or_null(complaint)},
    };
    flow_event(flow, "script.finished", JSON_FROM(event));
    if (complaint && needed) {
        flow_fail(flow, "setup_failed", complaint);
    } else if (complaint) {
        workspace_notify(flow, complaint);
    }
}

static void script_ended(Flow *flow, Prepare *prepare, const ExecResult *result) {
    Checkout *bare = first(flow, owes_setup);
    network_note_reached(flow, result->reached);
    network_note_refused(flow, result->refused);
    if (bare && prepare->setup_ran) {
        bare->setup_owed = prepare->setup_ran = false; /* that was the tidying up */
    } else if (bare) {
        prepare->setup_ran = true;
        report_script(flow, checkout_path_join(bare->path, SETUP_SCRIPT, flow->arena), result,
                      prepare->input.building || prepare->input.strict);
    } else {
        const Checkout *started = next_to_start(flow, prepare);
        prepare->start_at++;
        if (started && result->exit_code != ABSENT_STATUS) {
            report_script(flow, checkout_path_join(started->path, START_SCRIPT, flow->arena),
                          result, false);
        }
    }
}

void furnish_take(Flow *flow, Prepare *prepare, const Input *input) {
    if (input->job == &JOB_GIT_FETCH) {
        fetched(flow, prepare, input->value);
    } else if (input->job == &JOB_FORGE_PERMISSION) {
        submodule_take_access(first(flow, is_absent), input);
    } else if (input->job == &JOB_TEMPLATE_FIND) {
        flow->session->sandbox.template = *(const Template *)input->value;
        prepare->template_chosen = true;
        network_note_reached(flow, flow->session->sandbox.template.reached);
    } else if (input->job == &JOB_SANDBOX_CHECKOUT) {
        checked_out(flow, prepare);
    } else if (input->job == &JOB_SANDBOX_BRANCH) {
        first(flow, is_inherited)->inherited = false;
    } else if (input->job == &JOB_SANDBOX_EXEC && !flow->ending) {
        script_ended(flow, prepare, input->value);
    }
}

bool furnish_forgo(Flow *flow, Prepare *prepare, const Input *input) {
    Checkout *absent = first(flow, is_absent);
    if (input->job == &JOB_GIT_FETCH && resorts_to_branch(flow, prepare, absent) &&
        text_equal(input->failure->code, ERR_BASE_NOT_FOUND)) {
        prepare->branch_gone = true;
        absent->behind = false;
        return true;
    }
    if (input->job == &JOB_SANDBOX_CHECKOUT && *prepare->branch_commit &&
        !input->failure->transient && !text_equal(input->failure->code, ERR_WORKER_GONE)) {
        /* The branch has grown, or been rebased, too far from the base for one bundle. */
        prepare->branch_gone = absent->behind = true;
        prepare->bundle = prepare->branch_commit = absent->committed_tree = "";
        return true;
    }
    if (input->job == &JOB_SANDBOX_EXEC && text_equal(input->failure->code, ERR_INTERRUPTED)) {
        script_ended(flow, prepare, &(ExecResult){.exit_code = -1, .ending = ERR_INTERRUPTED});
        return true;
    }
    return false;
}

bool furnish_spare_submodule(Flow *flow, const Input *input) {
    Checkout *absent = first(flow, is_absent);
    if (!absent || !absent->submodule || *absent->remote.pushed_commit ||
        input->failure->transient) {
        return false;
    }
    if (input->job == &JOB_FORGE_PERMISSION) {
        submodule_take_access(absent, input);
    } else if (input->job == &JOB_GIT_FETCH) {
        submodule_fall_back(flow, absent, input->failure);
    }
    return input->job == &JOB_FORGE_PERMISSION || input->job == &JOB_GIT_FETCH;
}
