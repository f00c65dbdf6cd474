/*
 * `publish` captures the workspace's changes, checks them, and takes each checkout as far as the
 * session's `publish` setting says: a commit, a push, a pull request. A stage that finds its work
 * done ends at once, and one turn also makes up for what an earlier turn could not publish.
 */
#include "proto/session/git_names.h"
#include "services/scheduler/flow/workspace.h"
#include "services/scheduler/workflows/publish/review.h"
#include "services/scheduler/workflows/publish/stages.h"
#include "services/scheduler/workflows/publish/work_log.h"

static const Stage CATCH_UP_STAGE, CAPTURE_STAGE, MOVE_BRANCHES_STAGE, SELECT_STAGE,
    NEXT_CHECKOUT_STAGE, RESTART_SANDBOX_STAGE, WAKE_TO_SAVE_STAGE, FINISH_STAGE;

/* A stage that has nothing to do ends at once, and so does one that `publish` does not ask for. */
// clang-format off
static const Move MOVES[] = {
    /* When this stage        has ended so,            this one begins. */
    {&CATCH_UP_STAGE,         STAGE_DONE,              &CAPTURE_STAGE},
    {&CAPTURE_STAGE,          STAGE_DONE,              &CHECK_STAGE},
    {&CAPTURE_STAGE,          PUBLISH_SENT_BACK,       &FINISH_STAGE},
    {&CHECK_STAGE,            STAGE_DONE,              &EVIDENCE_STAGE},
    /* A check's own step undoes what the check changed, unless it is cut short. */
    {&CHECK_STAGE,            PUBLISH_CHECK_CUT_SHORT, &UNDO_CHECK_STAGE},
    {&UNDO_CHECK_STAGE,       PUBLISH_CHECK_CUT_SHORT, &UNDO_CHECK_STAGE},
    {&UNDO_CHECK_STAGE,       STAGE_DONE,              &EVIDENCE_STAGE},
    {&EVIDENCE_STAGE,         STAGE_DONE,              &WEIGH_STAGE},
    {&WEIGH_STAGE,            PUBLISH_SENT_BACK,       &FINISH_STAGE},
    {&WEIGH_STAGE,            STAGE_DONE,              &READ_DIFF_STAGE},
    {&READ_DIFF_STAGE,        STAGE_DONE,              &REVIEW_STAGE},
    {&REVIEW_STAGE,           PUBLISH_SENT_BACK,       &FINISH_STAGE},
    {&REVIEW_STAGE,           STAGE_DONE,              &SELECT_STAGE},

    /* Each checkout goes from `select` to `next_checkout`, a submodule before its parent. */
    {&SELECT_STAGE,           STAGE_DONE,              &READ_PR_STAGE},
    {&SELECT_STAGE,           PUBLISH_RECAPTURE,       &CAPTURE_STAGE},
    {&SELECT_STAGE,           PUBLISH_NONE_LEFT,       &AMEND_PRS_STAGE},
    {&READ_PR_STAGE,          STAGE_DONE,              &WRITE_MESSAGE_STAGE},
    {&WRITE_MESSAGE_STAGE,    STAGE_DONE,              &COMMIT_STAGE},
    {&COMMIT_STAGE,           STAGE_DONE,              &PREVIEW_PUSH_STAGE},
    /* A push is previewed only if it needs a person's approval. */
    {&PREVIEW_PUSH_STAGE,     STAGE_DONE,              &PUSH_STAGE},
    {&PREVIEW_PUSH_STAGE,     PUBLISH_UNCHECKED,       &CHECK_STAGE},
    {&PREVIEW_PUSH_STAGE,     PUBLISH_ASKED,           &AWAIT_APPROVAL_STAGE},
    {&PREVIEW_PUSH_STAGE,     PUBLISH_PLAN_STALE,      &SELECT_STAGE},
    /* A person may take days, so what is still owed is worked out afresh. */
    {&AWAIT_APPROVAL_STAGE,   STAGE_DONE,              &SELECT_STAGE},
    {&PUSH_STAGE,             STAGE_DONE,              &FIND_PR_TEMPLATE_STAGE},
    {&PUSH_STAGE,             PUBLISH_PLAN_STALE,      &SELECT_STAGE},
    {&FIND_PR_TEMPLATE_STAGE, STAGE_DONE,              &FILL_PR_TEMPLATE_STAGE},
    {&FILL_PR_TEMPLATE_STAGE, STAGE_DONE,              &OPEN_PR_STAGE},
    {&OPEN_PR_STAGE,          STAGE_DONE,              &NEXT_CHECKOUT_STAGE},
    {&NEXT_CHECKOUT_STAGE,    STAGE_DONE,              &SELECT_STAGE},

    /* Pull requests name each other, so the earlier ones are amended once all are open. */
    {&AMEND_PRS_STAGE,        PUBLISH_ONE_DONE,        &AMEND_PRS_STAGE},
    {&AMEND_PRS_STAGE,        STAGE_DONE,              &LINK_STACK_STAGE},
    {&LINK_STACK_STAGE,       STAGE_DONE,              &WAKE_TO_SAVE_STAGE},
    {&WAKE_TO_SAVE_STAGE,     STAGE_DONE,              &MOVE_BRANCHES_STAGE},
    {&MOVE_BRANCHES_STAGE,    STAGE_DONE,              &SWITCH_LAYER_STAGE},

    /* In a stack, all of that is done again for each layer that has to take in its base. */
    {&SWITCH_LAYER_STAGE,     PUBLISH_SWITCHED,        &CAPTURE_STAGE},
    {&SWITCH_LAYER_STAGE,     STAGE_DONE,              &FINISH_STAGE},

    /* A push that loses a race takes the winner in, and the result is checked and pushed. */
    {ANY_STAGE,               PUBLISH_OVERTAKEN,       &CATCH_UP_STAGE},

    /* A sandbox that has stopped is prepared again, and whatever is still done is passed over. */
    {&RESTART_SANDBOX_STAGE,  STAGE_DONE,              &CATCH_UP_STAGE},
    {&RESTART_SANDBOX_STAGE,  PUBLISH_SENT_BACK,       &FINISH_STAGE},
    {ANY_STAGE,               PUBLISH_SANDBOX_STOPPED, &RESTART_SANDBOX_STAGE},
};
// clang-format on

/* Returns the next checkout to publish, or NULL once all are done. */
static Checkout *next_checkout(const Flow *flow, const Publish *publish, CheckoutChanges *work) {
    const Changes *changes = &publish->changes;
    size_t count = changes->checkouts.count ? changes->checkouts.count : 1;
    size_t done = (size_t)publish->checkouts_done;
    const char *path = done + 1 < count ? changes->checkouts.items[count - 1 - done].path : "";
    Checkout *checkout = checkouts_at(flow->session->checkouts, path);
    if (done >= count || !changes_of_checkout(changes, path, work) || !checkout) {
        return NULL;
    }
    return *checkout->repo ? checkout : NULL;
}

static void start_checkout(Publish *publish, int64_t checkouts_done) {
    publish->checkouts_done = checkouts_done;
    publish->progress = (CheckoutProgress){"", "", "", .template = "", .description = ""};
}

static bool lacks_bundle(const Flow *flow, const Publish *publish) {
    CheckoutChanges work;
    const Checkout *checkout = next_checkout(flow, publish, &work);
    return checkout && push_is_owed(flow, checkout, &work) && work.changed && !publish->bundled &&
           !*work.bundle;
}

/*
 * This is needed only after a race, where the files have gone back in time during the turn, or
 * where a pull request below them may have been merged meanwhile.
 */
static StageEnd catch_up(Flow *flow, void *state) {
    Publish *publish = state;
    bool surveys = has_live_stack(flow->session) && !publish->input.only_restacks;
    SyncInput input = {surveys ? publish->began_ms : 0};
    input.since_ms = publish->overtaken ? INT64_MAX : input.since_ms;
    publish->overtaken = false;
    if (!may_push(flow->session) || !workspace_catch_up(flow, input)) {
        return STAGE_DONE;
    }
    publish->changes.tree = "";
    return STAGE_WAITS;
}

static const Stage CATCH_UP_STAGE = {"catch_up", .begin = catch_up, .child = &CATCH_UP_WORKFLOW};

static StageEnd capture(Flow *flow, void *state) {
    Publish *publish = state;
    if (*publish->changes.tree && !lacks_bundle(flow, publish)) {
        return STAGE_DONE;
    }
    CaptureRequest request = workspace_capture_request(flow);
    request.with_bundle = publish->bundled = may_push(flow->session);
    request.with_context = may_commit(flow->session);
    /* After a race, the remote may no longer have what was pushed. */
    EACH (ref, request.checkouts) {
        const Checkout *checkout = checkouts_at(flow->session->checkouts, ref->path);
        ref->pushed_commit = publish->races ? "" : checkout->remote.pushed_commit;
    }
    /* The session that an attempt is for gathers the evidence, once. */
    request.check = *flow->session->side_of ? "" : flow->session->check.command;
    /* What will be published must not be caught halfway through somebody's command. */
    workspace_step(flow, &JOB_SANDBOX_CAPTURE, &request, request.with_bundle);
    return STAGE_WAITS;
}

/* This comes before any push, so that no part of a change goes out without the rest. */
static void refuse_unpushable(Flow *flow, const Changes *changes) {
    EACH (checkout, flow->session->checkouts) {
        CheckoutChanges work;
        if (!*checkout->repo || !changes_of_checkout(changes, checkout->path, &work) ||
            !push_is_owed(flow, checkout, &work)) {
            continue;
        }
        if (checkout->submodule && !text_equal(checkout->access, CHECKOUT_WRITE)) {
            flow_fail(flow, "submodule_read_only",
                      arena_printf(flow->arena,
                                   "the changes are in the session's diff, but those in %s cannot "
                                   "be pushed: the session may only read %s",
                                   checkout->path, checkout->repo));
            return;
        }
        if (text_equal(checkout->base_commit, EMPTY_TREE)) {
            flow_fail(
                flow, "empty_repository",
                arena_printf(flow->arena,
                             "the changes are in the session's diff, but %s has no commit yet: "
                             "a branch that is pushed first would become its default, and no "
                             "pull request could be opened; push any first commit to it, and "
                             "the next turn will publish the work on top of that",
                             checkout->repo));
            return;
        }
    }
}

/* Returns what keeps the changes from being committed, or NULL. */
static const char *unfinished_work(const Flow *flow, const Publish *publish) {
    EACH (work, publish->changes.checkouts) {
        if (*work->unfinished && may_commit(flow->session)) {
            return arena_printf(flow->arena, "in ./%s, %s", work->path, work->unfinished);
        }
    }
    return NULL;
}

static bool has_unpublished_work(const Flow *flow, const Changes *changes) {
    EACH (work, changes->checkouts) {
        const Checkout *checkout = checkouts_at(flow->session->checkouts, work->path);
        if (checkout && *checkout->repo && push_is_owed(flow, checkout, work)) {
            return true;
        }
    }
    return false;
}

static StageEnd captured(Flow *flow, void *state, const Input *input) {
    Publish *publish = state;
    const Changes *changes = input->value;
    Checkout *root = session_root(flow->session);
    publish->updated |= !may_push(flow->session) && !text_equal(changes->patch, root->logged_patch);
    publish->changes = *changes;
    workspace_keep_changes(flow, changes);
    publish->time_s = flow->now_ms / SECOND_MS;
    work_capture(flow, changes);
    workspace_log_changes(flow, "changes.captured");
    start_checkout(publish, 0);
    if (publish->input.only_restacks && !publish->switches && has_unpublished_work(flow, changes)) {
        return PUBLISH_SENT_BACK;
    }
    const char *unfinished = unfinished_work(flow, publish);
    if (unfinished && publish->input.may_resolve) {
        return PUBLISH_SENT_BACK;
    }
    if (unfinished) {
        flow_fail(flow, "unresolved_conflict",
                  arena_printf(flow->arena,
                               "nothing was published, because %s; the files are kept, and "
                               "another message lets the agent go on",
                               unfinished));
    }
    refuse_unpushable(flow, changes);
    return STAGE_DONE;
}

static const Stage CAPTURE_STAGE = {"capture", .begin = capture, .take = captured,
                                    .job = &JOB_SANDBOX_CAPTURE};

static bool pull_request_is_owed(const Flow *flow, const Checkout *checkout,
                                 const CheckoutChanges *work) {
    const RemoteState *remote = &checkout->remote;
    bool wanted = session_opens_pull_requests(flow->session);
    /* A branch that is its own base is somebody else's, or the default. */
    bool possible = !repo_is_local(checkout->repo) && !text_equal(remote->branch, checkout->base);
    bool outdated = push_is_owed(flow, checkout, work) || remote->pull_request_owed ||
                    !*remote->pull_request_url;
    return wanted && possible && work->changed && outdated;
}

static StageEnd select_checkout(Flow *flow, void *state) {
    Publish *publish = state;
    CheckoutChanges work;
    Checkout *checkout = next_checkout(flow, publish, &work);
    if (!checkout) {
        return PUBLISH_NONE_LEFT;
    }
    if (lacks_bundle(flow, publish)) {
        return PUBLISH_RECAPTURE;
    }
    if (checkout->remote.direct && check_has_failed(&publish->check) &&
        push_is_owed(flow, checkout, &work)) {
        give_up_direct_push(checkout);
        publish->progress.approved = false;
    }
    publish->progress.path = checkout->path;
    publish->progress.pull_request_owed = pull_request_is_owed(flow, checkout, &work);
    return STAGE_DONE;
}

static const Stage SELECT_STAGE = {"select", select_checkout};

static StageEnd leave_checkout(Flow *flow, void *state) {
    Publish *publish = state;
    start_checkout(publish, publish->checkouts_done + 1);
    return STAGE_DONE;
}

static const Stage NEXT_CHECKOUT_STAGE = {"next_checkout", leave_checkout};

static StageEnd restart(Flow *flow, void *state) {
    workspace_prepare(flow, S(""));
    return STAGE_WAITS;
}

/* Older files must not be published under the agent's report of the newer ones. */
static StageEnd restarted(Flow *flow, void *state, const Input *input) {
    Publish *publish = state;
    bool has_lost_work = flow->session->sandbox.rolled_back_ms >= publish->began_ms;
    if (!has_lost_work || publish->updated || !may_remark(flow, publish)) {
        return STAGE_DONE;
    }
    publish->remark = "Your work has not been published, because the sandbox's files were lost and "
                      "older ones have been restored. Find out which of your changes are missing, "
                      "and make them again.";
    return PUBLISH_SENT_BACK;
}

static const Stage RESTART_SANDBOX_STAGE = {"restart", .begin = restart, .take = restarted,
                                            .child = &PREPARE_WORKFLOW};

/* The turn's checkpoint comes next, and needs a running sandbox. */
static StageEnd wake(Flow *flow, void *state) {
    Publish *publish = state;
    publish->waking = publish->waited && !sandbox_is(flow, SANDBOX_RUNNING);
    return publish->waking ? restart(flow, state) : STAGE_DONE;
}

/* All is published by now, and the next turn makes up for what fails from here on. */
static StageEnd let_pass(Flow *flow, void *state, const Input *input) {
    return STAGE_DONE;
}

static const Stage WAKE_TO_SAVE_STAGE = {"wake", .begin = wake, .recover = let_pass,
                                         .child = &PREPARE_WORKFLOW};

/* The commits that were pushed have other ids than the sandbox's own. */
static StageEnd move_branches(Flow *flow, void *state) {
    bool moves = may_push(flow->session) &&
                 workspace_catch_up(flow, (SyncInput){.optional = true, .keeps_setup = true});
    return moves ? STAGE_WAITS : STAGE_DONE;
}

static const Stage MOVE_BRANCHES_STAGE = {"move_branches", .begin = move_branches,
                                          .recover = let_pass, .child = &CATCH_UP_WORKFLOW};

static StageEnd finish(Flow *flow, void *state) {
    const Publish *publish = state;
    const char *outcome = publish->updated ? OUTCOME_UPDATED : OUTCOME_NO_CHANGES;
    const char *unfinished = unfinished_work(flow, publish);
    const char *sent_back = NULL;
    const char *then =
        publish->input.move.wanted ? "call forge_stack again" : "report on the whole task again";
    if (unfinished) {
        sent_back =
            arena_printf(flow->arena,
                         "Your work cannot be published yet, because %s. Resolve that so that both "
                         "sides' work is kept, `git add` each file, finish any rebase, run the "
                         "tests, and then %s.",
                         unfinished, then);
    } else if (publish->input.may_send_back && check_has_failed(&publish->check)) {
        sent_back =
            arena_printf(flow->arena, "%s%s", check_for_agent(flow->arena, &publish->check, then),
                         evidence_for_agent(flow, publish));
    } else if (!text_empty(publish->remark)) {
        sent_back = arena_printf(flow->arena, "%s\n\nThen %s.", publish->remark, then);
    }
    if (sent_back) {
        work_go_on(flow);
    }
    JsonMember members[] = {
        {"check", check_run_json(&publish->check)},
        {"evidence", evidence_json(flow, publish)},
        {"review", review_json(review_at_hand(flow))},
        {"outcome", json_string(publish->opened ? OUTCOME_PR_CREATED : outcome)},
        {"sent_back", json_text_or_null(sent_back)},
        {"conflicted", json_boolean(unfinished != NULL)},
        {"remarked", json_boolean(!text_empty(publish->remark))},
    };
    flow_succeed(flow, JSON_FROM(members));
    return STAGE_DONE;
}

static const Stage FINISH_STAGE = {"finish", finish};

static json_t *stored_or_null(Slice json) {
    json_t *value = json_parse(json, IGNORE_ERROR);
    return value ? value : json_null();
}

json_t *with_proof(json_t *result, const Proof *proof) {
    json_object_set_new(result, "check", stored_or_null(proof->check));
    json_object_set_new(result, "evidence", stored_or_null(proof->evidence));
    json_object_set_new(result, "review", stored_or_null(proof->review));
    return result;
}

static StageEnd recover(Flow *flow, void *state, const Input *input) {
    Publish *publish = state;
    return workspace_had_stopped(flow, input, &publish->restarts) ? PUBLISH_SANDBOX_STOPPED
                                                                  : STAGE_FAILED;
}

static const Stage *recall(const void *state, const Input *input, const SessionState *session) {
    const Publish *publish = state;
    if (input->kind == INPUT_CHILD) {
        return publish->waking ? &WAKE_TO_SAVE_STAGE : &RESTART_SANDBOX_STAGE;
    }
    if (input->job == &JOB_MODEL_CALL && *publish->progress.template) {
        return &FILL_PR_TEMPLATE_STAGE;
    }
    if (input->job == &JOB_PULL_REQUEST && !publish->progress.pull_request_owed) {
        return &AMEND_PRS_STAGE;
    }
    return input->job == &JOB_SANDBOX_EXEC && publish->check.undo_owed ? &UNDO_CHECK_STAGE : NULL;
}

static const StageTable TABLE = {MOVES, COUNT_OF(MOVES), recover, recall};

static void wind_up(Flow *flow, Publish *publish) {
    /* A cancellation, or a failure in another layer, came too late, and the result says so. */
    if (publish->opened && (flow->cancelled || publish->switches)) {
        finish(flow, publish);
    }
    if (publish->input.move.wanted) {
        work_go_on(flow);
    }
}

static void advance(Flow *flow, void *state, const Input *input) {
    Publish *publish = state;
    if (input->kind == INPUT_START) {
        publish->input = *(const PublishInput *)input->value;
        publish->began_ms = flow->now_ms;
        if (publish->input.move.wanted) {
            publish->input.task = work_in_turn(flow);
        }
        report_work(flow, publish);
        stages_start(&TABLE, flow, publish, &publish->stage);
    } else if (input->kind == INPUT_STALLED) {
        publish->waited = true;
    } else if (input->kind != INPUT_LAST) {
        stages_take(&TABLE, flow, publish, &publish->stage, input);
    } else {
        wind_up(flow, publish);
    }
}

static const WireField MOVE_FIELDS[] = {
    FIELD("wanted", StackMove, wanted),
    FIELD("path", StackMove, path),
    FIELD("branch", StackMove, branch),
    FIELD("level", StackMove, level),
};
static const WireType MOVE = WIRE_TYPE(StackMove, MOVE_FIELDS);

static const WireField INPUT_FIELDS[] = {
    FIELD("task", PublishInput, task),
    FIELD("report", PublishInput, report),
    FIELD("may_resolve", PublishInput, may_resolve),
    FIELD("may_send_back", PublishInput, may_send_back),
    STRUCT_FIELD("move", PublishInput, move, MOVE),
    FIELD("only_restacks", PublishInput, only_restacks),
    FIELD("has_agent", PublishInput, has_agent),
};
static const WireType INPUT = WIRE_TYPE(PublishInput, INPUT_FIELDS);

static const WireField FIELDS[] = {
    FIELD("stage", Publish, stage),
    FIELD("task", Publish, input.task),
    FIELD("report", Publish, input.report),
    STRUCT_FIELD("changes", Publish, changes, WIRE_CHANGES),
    FIELD("may_send_back", Publish, input.may_send_back),
    STRUCT_FIELD("verdict", Publish, check, WIRE_CHECK_RUN),
    FIELD("message", Publish, progress.message),
    FIELD("time_s", Publish, time_s),
    FIELD("pull_request_owed", Publish, progress.pull_request_owed),
    FIELD("may_resolve", Publish, input.may_resolve),
    FIELD("races", Publish, races),
    FIELD("bundled", Publish, bundled),
    FIELD("restarts", Publish, restarts),
    FIELD("proposed", Publish, progress.proposed),
    FIELD("approved", Publish, progress.approved),
    FIELD("waking", Publish, waking),
    FIELD("done", Publish, checkouts_done),
    FIELD("path", Publish, progress.path),
    FIELD("updated", Publish, updated),
    FIELD("opened", Publish, opened),
    FIELD("asked", Publish, waited),
    FIELD("template", Publish, progress.template),
    FIELD("description", Publish, progress.description),
    STRUCT_FIELD("move", Publish, input.move, MOVE),
    FIELD("only_restacks", Publish, input.only_restacks),
    FIELD("began_ms", Publish, began_ms),
    FIELD("switches", Publish, switches),
    FIELD("stays", Publish, stays),
    FIELD("arrived", Publish, arrived),
    FIELD("has_agent", Publish, input.has_agent),
    FIELD("has_base_runs", Publish, has_base_runs),
    FIELD("base_runs_are_new", Publish, base_runs_are_new),
    FIELD("reviewed", Publish, reviewed),
};
static const WireType STATE = WIRE_TYPE(Publish, FIELDS);

static const WireField RESULT_FIELDS[] = {
    PROOF_FIELDS(PublishResult),
    FIELD("outcome", PublishResult, outcome),
    FIELD("conflicted", PublishResult, conflicted),
    FIELD("sent_back", PublishResult, sent_back),
    FIELD("remarked", PublishResult, remarked),
};
static const WireType RESULT = WIRE_TYPE(PublishResult, RESULT_FIELDS);

const Workflow PUBLISH_WORKFLOW = {
    .name = "publish",
    .version = 8,
    .input = &INPUT,
    .state = &STATE,
    .quiet = true,
    .advance = advance,
    .hears_stalls = true,
    .result = &RESULT,
};
