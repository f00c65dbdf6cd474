/* The stages of `prepare` that bring each repository into the sandbox. */
#include "proto/messages/forge_jobs.h"
#include "services/scheduler/flow/workspace.h"
#include "services/scheduler/workflows/prepare/stages.h"
#include "services/scheduler/workflows/prepare/submodules.h"
#include "services/shared/defaults_file.h"

/* Returns NULL if all are in the sandbox, or if the next has been fetched already. */
static Checkout *next_to_fetch(const Flow *flow, const Prepare *prepare) {
    return *prepare->fetched.bundle || prepare->fetched.is_empty ? NULL
                                                                 : first_that(flow, is_absent);
}

/* A long wait for the forge gives up the sandbox's room. */
static StageEnd forge_has_answered(const Flow *flow) {
    return has_room(flow) ? STAGE_DONE : PREPARE_NOT_RUNNING;
}

/* The session can do without a submodule, unless it has pushed work there. */
static bool can_spare(const Checkout *checkout, const Failure *failure) {
    return checkout && checkout->submodule && !*checkout->remote.pushed_commit &&
           !failure->transient;
}

static StageEnd ask_access(Flow *flow, void *state) {
    Checkout *checkout = next_to_fetch(flow, state);
    if (!checkout || !checkout->submodule || *checkout->access) {
        return STAGE_DONE;
    }
    return submodule_ask_access(flow, checkout) ? STAGE_WAITS : STAGE_DONE;
}

static StageEnd take_access(Flow *flow, void *state, const Input *input) {
    Checkout *checkout = first_that(flow, is_absent);
    if (!checkout) {
        return stage_is_damaged(flow, "submodule to ask about");
    }
    if (input->failure && !can_spare(checkout, input->failure)) {
        return STAGE_FAILED;
    }
    submodule_take_access(checkout, input);
    return forge_has_answered(flow);
}

const Stage SUBMODULE_ACCESS_STAGE = {"ask_access", .begin = ask_access, .take = take_access,
                                      .recover = take_access, .job = &JOB_FORGE_PERMISSION};

/* When a sandbox's files are lost, what has been pushed is the next best thing. */
static bool uses_branch(const Flow *flow, const Prepare *prepare, const Checkout *checkout) {
    return !text_empty(flow->session->sandbox.loss) && *checkout->remote.pushed_commit &&
           !prepare->fetched.branch_gone;
}

static StageEnd fetch(Flow *flow, void *state) {
    const Checkout *checkout = next_to_fetch(flow, state);
    if (!checkout) {
        return STAGE_DONE;
    }
    const char *branch =
        uses_branch(flow, state, checkout) ? session_branch_of(flow->session, checkout) : NULL;
    FetchRequest request = fetch_request(flow, checkout, branch);
    request.chained = true;
    request.new_chain = ((const Prepare *)state)->fetched.links_failed;
    flow_step(flow, &JOB_GIT_FETCH, &request,
              (StepOptions){.peer_known = !text_empty(checkout->base_commit)});
    return STAGE_WAITS;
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

void require_variables(Flow *flow, const Prepare *prepare) {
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

/* The file is read once, before the agent can edit it. */
static bool take_defaults(Flow *flow, const Checkout *checkout, const char *file) {
    Error err;
    bool is_due = !checkout->submodule && !*checkout->path && !*checkout->base_commit;
    if (is_due && !defaults_file_apply(slice_of(file), flow->session, flow->arena, &err)) {
        flow_fail(flow, ERR_INVALID, arena_printf(flow->arena, DEFAULTS_FILE ": %s", err.message));
        return false;
    }
    return true;
}

static StageEnd fetched(Flow *flow, void *state, const Input *input) {
    Prepare *prepare = state;
    const FetchResult *result = input->value;
    Checkout *checkout = first_that(flow, is_absent);
    if (!checkout) {
        return stage_is_damaged(flow, "repository to fetch");
    }
    /* A commit with a faulty file is not kept, or the next run would do without its check. */
    if (!take_defaults(flow, checkout, result->defaults)) {
        return STAGE_WAITS;
    }
    prepare->fetched.bundle = result->bundle;
    prepare->fetched.links = result->links;
    prepare->fetched.is_empty = text_equal(result->commit, EMPTY_TREE);
    prepare->fetched.shallow = result->shallow;
    prepare->fetched.has_start_script = result->has_start && !checkout->submodule;
    if (!checkout->submodule) {
        prepare->image = result->image;
        prepare->on_default |= result->on_default && !*checkout->path;
        workspace_take_setup(flow, checkout, result);
        checkout->variables = result->variables;
        checkout->mcp_servers = result->mcp_servers;
        require_variables(flow, prepare);
    }
    RemoteState *remote = &checkout->remote;
    checkout->fetched_head = checkout->fetched_branch = "";
    checkout->synced_commit = checkout->pushed_as = "";
    if (uses_branch(flow, prepare, checkout)) {
        if (!text_equal(result->commit, remote->pushed_commit)) {
            remote->kept_commit = remote->pushed_commit = result->commit;
            remote->pushed_tree = result->tree;
        }
        prepare->fetched.branch_commit = result->commit;
        checkout->synced_commit = remote->kept_commit;
        checkout->committed_tree = remote->pushed_tree;
    } else {
        checkout->base = result->base;
        checkout->base_commit = result->commit;
        checkout->fetched_head = result->base_head;
        checkout->asked_commit = result->pinned ? result->commit : checkout->asked_commit;
        checkout->fetched_ms = flow->now_ms;
        remote->branch = remote->direct ? result->base : remote->branch;
        /* All of an adopted branch is somebody else's. A first sync brings the default branch. */
        if (!remote->direct && text_equal(remote->branch, result->base) && !*remote->kept_commit) {
            remote->kept_commit = result->commit;
        }
    }
    checkout->fetched_base = checkout->base_commit;
    checkout->shares_history = true;
    checkout->behind &= checkout_has_sent(checkout) &&
                        !text_equal(result->base, session_branch_of(flow->session, checkout));
    submodules_adopt(flow, checkout->path, result);
    return forge_has_answered(flow);
}

/* In a stack, a base that is gone was the branch of a layer, and the next lower one will do. */
static bool end_layer_below(Flow *flow, const Checkout *checkout) {
    PullStack stack = stack_of(flow->session->layers, checkout);
    Checkout *below = stack_below(&stack, checkout);
    if (below) {
        below->remote.fate = FATE_ENDED;
        stack_relink(&stack);
    }
    return below != NULL;
}

static StageEnd fetch_failed(Flow *flow, void *state, const Input *input) {
    Prepare *prepare = state;
    Checkout *checkout = first_that(flow, is_absent);
    if (can_spare(checkout, input->failure)) {
        submodule_fall_back(flow, checkout, input->failure);
        return PREPARE_FELL_BACK;
    }
    if (checkout && uses_branch(flow, prepare, checkout) &&
        text_equal(input->failure->code, ERR_BASE_NOT_FOUND)) {
        prepare->fetched.branch_gone = true;
        checkout->behind = false;
        return PREPARE_FELL_BACK;
    }
    if (checkout && text_equal(input->failure->code, ERR_BASE_NOT_FOUND) &&
        end_layer_below(flow, checkout)) {
        return PREPARE_FELL_BACK;
    }
    return STAGE_FAILED;
}

const Stage FETCH_STAGE = {"fetch", .begin = fetch, .take = fetched, .recover = fetch_failed,
                           .job = &JOB_GIT_FETCH};

static StageEnd check_out(Flow *flow, void *state) {
    const Fetched *fetched = &((const Prepare *)state)->fetched;
    const Checkout *checkout = first_that(flow, is_absent);
    submodules_name_twins(flow); /* A fork has left its original's branches behind. */
    if (!checkout) {
        return PREPARE_NONE_LEFT;
    }
    CheckoutRequest request = {
        .sandbox = workspace_target(flow),
        .bundle = fetched->bundle,
        .links = fetched->links,
        .shallow = fetched->shallow,
        .commit = *fetched->branch_commit ? fetched->branch_commit : checkout->base_commit,
        .base = checkout->base,
        .branch = session_branch_of(flow->session, checkout),
        .base_commit = *checkout->fetched_head ? checkout->fetched_head : checkout->base_commit,
        .held_commit = *checkout->path ? "" : flow->session->sandbox.template.commit,
        .path = checkout->path,
        .origin = checkout_has_origin(checkout) ? checkout->repo : "",
        .origins = checkouts_origins(flow->session->checkouts, flow->arena),
    };
    workspace_step(flow, &JOB_SANDBOX_CHECKOUT, &request, true);
    return STAGE_WAITS;
}

static StageEnd checked_out(Flow *flow, void *state, const Input *input) {
    Prepare *prepare = state;
    SessionState *session = flow->session;
    Checkout *checkout = first_that(flow, is_absent);
    if (!checkout) {
        return stage_is_damaged(flow, "repository to check out");
    }
    checkout->setup_owed = needs_setup(flow, checkout);
    checkout->setup_repeats = false;
    checkout->toolchains = *checkout->path ? "" : session->sandbox.template.toolchains;
    prepare->setup_ran = false; /* A set-up that ran before a setback went with its folder. */
    session->sandbox.start_owed = prepare->fetched.has_start_script ||
                                  (session->sandbox.start_owed && workspace_exists(session));
    checkout->present = session_root(session)->present = true;
    prepare->from_branch |= *prepare->fetched.branch_commit != '\0';
    if (prepare->fetched.is_empty) {
        workspace_notify(flow, arena_printf(flow->arena, "%s has no commit yet.", checkout->repo));
    }
    const char *warning = ((const CheckoutResult *)input->value)->warning;
    if (*warning) {
        warning = arena_printf(flow->arena,
                               "Files of ./%s that are kept in Git LFS are only pointers: %s",
                               checkout->path, warning);
        workspace_notify(flow, warning);
    }
    prepare->fetched = (Fetched){.bundle = "", .branch_commit = ""};
    JsonMember event[] = {
        {"repo", json_string(checkout->repo)},
        {"base", json_string(checkout->base)},
        {"commit",
         json_string(text_equal(checkout->base_commit, EMPTY_TREE) ? "" : checkout->base_commit)},
        {"branch", json_string(session_branch_of(session, checkout))},
        {"path", json_string(checkout->path)},
        {"warning", json_text_or_null(warning)},
    };
    flow_event(flow, "repo.checked_out", JSON_FROM(event));
    return PREPARE_ONE_DONE;
}

static StageEnd check_out_failed(Flow *flow, void *state, const Input *input) {
    Prepare *prepare = state;
    const Failure *failure = input->failure;
    Checkout *checkout = first_that(flow, is_absent);
    bool sandbox_at_fault = failure->transient || text_equal(failure->code, ERR_WORKER_GONE) ||
                            text_equal(failure->code, ERR_SANDBOX_STOPPED);
    /* A damaged link would else spoil every later session of the repository. */
    if (prepare->fetched.links.count && !prepare->fetched.links_failed &&
        (!sandbox_at_fault || text_equal(failure->code, ERR_UNAVAILABLE))) {
        prepare->fetched = (Fetched){
            .bundle = "", .links_failed = true, .branch_commit = "", prepare->fetched.branch_gone};
        prepare->started = false;
        return PREPARE_FELL_BACK;
    }
    /* The session's branch may have grown, or been rebased, too far from the base for one bundle.
     */
    if (!checkout || !*prepare->fetched.branch_commit || sandbox_at_fault) {
        return STAGE_FAILED;
    }
    prepare->fetched = (Fetched){.bundle = "", .branch_commit = "", .branch_gone = true};
    prepare->started = false;
    checkout->behind = true;
    checkout->committed_tree = "";
    return PREPARE_FELL_BACK;
}

const Stage CHECK_OUT_STAGE = {"check_out", .begin = check_out, .take = checked_out,
                               .recover = check_out_failed, .job = &JOB_SANDBOX_CHECKOUT};

/* Files that came from another session are still on that session's branch. */
static StageEnd switch_branch(Flow *flow, void *state) {
    const Checkout *checkout = first_that(flow, is_inherited);
    if (!checkout) {
        return PREPARE_NONE_LEFT;
    }
    BranchRequest request = {workspace_target(flow), session_branch_of(flow->session, checkout),
                             checkout->path};
    workspace_step(flow, &JOB_SANDBOX_BRANCH, &request, true);
    return STAGE_WAITS;
}

static StageEnd switched_branch(Flow *flow, void *state, const Input *input) {
    Checkout *checkout = first_that(flow, is_inherited);
    if (!checkout) {
        return stage_is_damaged(flow, "checkout to switch");
    }
    checkout->inherited = false;
    return PREPARE_ONE_DONE;
}

const Stage SWITCH_BRANCH_STAGE = {"switch_branch", .begin = switch_branch, .take = switched_branch,
                                   .job = &JOB_SANDBOX_BRANCH};
