#include "services/scheduler/agent/context/budget.h"
#include "services/scheduler/agent/context/prompts.h"
#include "services/scheduler/workflows/publish/publication.h"
#include "services/scheduler/workflows/publish/work_log.h"
#include "services/scheduler/workflows/sandbox/workspace.h"

/* A missing commit message is not worth a long wait. */
#define DESCRIBE_MAX_STARTS 2
#define UNCONFIRMED_KEPT 16

static bool commits(const SessionState *session) {
    return !text_equal(session->publish, PUBLISH_NONE) && !session->policy.read_only;
}

bool delivery_pushes(const SessionState *session) {
    return commits(session) && session_pushes(session);
}

/* Whether the captured tree is other than `tree`, where no tree stands for the base's. */
static bool differs(const Portion *portion, const char *tree) {
    return *tree ? !text_equal(portion->tree, tree) : portion->changed;
}

/*
 * A parent points to what has been pushed of its submodules, so that its own changes can be tried
 * with theirs; but a default branch must not, as those are not merged. Returns them as one text.
 */
static const char *add_links(const Flow *flow, const Checkout *parent, PushRequest *request) {
    SCOPED(Buf) all = {0};
    EACH (inner, flow->session->checkouts) {
        if (*inner->remote.pushed_commit && !parent->remote.direct &&
            checkouts_above(flow->session->checkouts, inner->path) == parent) {
            *ARRAY_PUSH(flow->arena, &request->links) = (Gitlink){
                checkout_path_from(parent->path, inner->path), inner->remote.pushed_commit};
            buf_add_text(&all, inner->remote.pushed_commit);
        }
    }
    return arena_text(flow->arena, buf_slice(&all));
}

bool delivery_is_owed(const Flow *flow, const Checkout *checkout, const Portion *portion) {
    bool relinked =
        *checkout->remote.pushed_commit &&
        !text_equal(add_links(flow, checkout, &(PushRequest){0}), checkout->remote.pushed_links);
    return delivery_pushes(flow->session) &&
           (differs(portion, checkout->remote.pushed_tree) || relinked);
}

/* A commit holds the work of every turn since the last push, those that failed too. */
static WorkSummary work_in_commit(const Flow *flow, const Publish *publish) {
    const Checkout *checkout = checkouts_at(flow->session->checkouts, publish->path);
    WorkSummary work = work_summary(flow, checkout->pushed_ms);
    bool own_turn = !*work.task || !delivery_pushes(flow->session);
    return own_turn ? (WorkSummary){publish->task, publish->report} : work;
}

static void commit(Flow *flow, const Publish *publish, const Portion *portion) {
    if (*publish->message) {
        CommitRequest request = {workspace_target(flow), portion->tree, publish->message,
                                 publish->time_s, portion->path};
        workspace_step(flow, &JOB_SANDBOX_COMMIT, &request, true);
        return;
    }
    ModelRequest request = turn_request(flow->session, PURPOSE_COMMIT);
    WorkSummary work = work_in_commit(flow, publish);
    *ARRAY_PUSH(flow->arena, &request.aside) =
        commit_message_request(flow->arena, work.task, work.report, portion->summary);
    flow_step(flow, &JOB_MODEL_CALL, &request, (StepOptions){.max_starts = DESCRIBE_MAX_STARTS});
}

static void note_unconfirmed(Flow *flow, Checkout *checkout, const PushRequest *request) {
    PushMarks *marks = &checkout->remote.unconfirmed;
    if (marks->count >= UNCONFIRMED_KEPT) {
        ARRAY_REMOVE(marks, marks->items);
    }
    *ARRAY_PUSH(flow->arena, marks) =
        (PushMark){request->time_s, request->links.count ? "" : request->tree};
}

static void push(Flow *flow, const Publish *publish, Checkout *checkout, const Portion *portion) {
    PushRequest request = {
        .repo = checkout->repo,
        .branch = session_branch_of(flow->session, checkout),
        .base_commit = checkout->base_commit,
        .pushed_commit = checkout->remote.pushed_commit,
        .bundle = portion->bundle,
        .tree = portion->tree,
        .message = with_co_author(flow->arena, checkout->commit_message, flow->session->co_author),
        .time_s = publish->time_s,
        .approved_commit = publish->approved ? publish->proposed : "",
        .adopted = *checkout->remote.branch != '\0',
        .direct = checkout->remote.direct,
        .unconfirmed = checkout->remote.unconfirmed,
    };
    add_links(flow, checkout, &request);
    bool cleared = publish->approved || !flow->session->policy.approve_push;
    flow_step(flow, cleared ? &JOB_GIT_PUSH : &JOB_GIT_PROPOSE, &request,
              (StepOptions){.peer_known = true});
    if (cleared) {
        note_unconfirmed(flow, checkout, &request);
    }
}

/* The work cannot go straight to the default branch, so it becomes a pull request after all. */
static void give_way(Flow *flow, Publish *publish, Checkout *checkout, const Portion *portion) {
    checkout->remote.direct = publish->approved = false;
    checkout->remote.branch = checkout->remote.pushed_commit = checkout->remote.pushed_tree = "";
    publish->pull_request_owed = pull_request_is_owed(flow, checkout, portion);
}

bool delivery_proceed(Flow *flow, Publish *publish, Checkout *checkout, const Portion *portion) {
    if (checkout->remote.direct && verdict_failed(&publish->verdict) &&
        delivery_is_owed(flow, checkout, portion)) {
        give_way(flow, publish, checkout, portion);
    }
    bool push_owed = delivery_is_owed(flow, checkout, portion);
    bool commit_owed = commits(flow->session) && (differs(portion, checkout->committed_tree) ||
                                                  (push_owed && !*checkout->commit_message));
    if (commit_owed) {
        commit(flow, publish, portion);
    } else if (push_owed) {
        push(flow, publish, checkout, portion);
    }
    return commit_owed || push_owed;
}

static void ask_approval(Flow *flow, Publish *publish, const Checkout *checkout,
                         const Proposal *proposal) {
    publish->proposed = proposal->commit;
    JsonMember details[] = {
        {"repo", json_string(checkout->repo)},
        {"branch", json_string(session_branch_of(flow->session, checkout))},
        {"commit", json_string(proposal->commit)},
        {"parent", json_string(proposal->parent)},
        {"message", json_string(with_co_author(flow->arena, checkout->commit_message,
                                               flow->session->co_author))},
        {"summary", json_text(proposal->summary)},
        {"patch", json_string(proposal->patch)},
    };
    flow_ask_approval(flow, "push_approval", JSON_FROM(details));
}

static void take_answer(Flow *flow, Publish *publish, const Answer *answer) {
    publish->approved = answer->approved;
    if (!answer->approved) {
        const char *news =
            arena_printf(flow->arena, "A person rejected the push of commit %.12s%s%s",
                         publish->proposed, answer->text.len ? ": " : "", answer->text.data);
        workspace_notify(flow, news);
        flow_fail(flow, "push_rejected", news);
    }
}

static void committed(Flow *flow, const Publish *publish, Checkout *checkout,
                      const Portion *portion, const CommitResult *result) {
    checkout->committed_tree = portion->tree;
    checkout->commit_message = publish->message;
    if (!*checkout->title) {
        checkout->title = arena_text(flow->arena, slice_first_line(slice_of(publish->message)));
    }
    flow_event(flow, "commit.created",
               json_pack("{ss ss ss ss}", "commit", result->commit, "message", publish->message,
                         "repo", checkout->repo, "path", checkout->path));
}

static void pushed(Flow *flow, Publish *publish, Checkout *checkout, const Portion *portion,
                   const PushResult *result) {
    publish->updated = true;
    checkout->remote.pushed_commit = result->commit;
    checkout->remote.pushed_tree = portion->tree;
    checkout->pushed_ms = flow->now_ms;
    checkout->remote.unconfirmed = (PushMarks){0};
    checkout->remote.pull_request_owed = publish->pull_request_owed;
    checkout->remote.pushed_links = add_links(flow, checkout, &(PushRequest){0});
    flow_event(flow, "branch.pushed",
               json_pack("{ss ss ss}", "repo", checkout->repo, "branch",
                         session_branch_of(flow->session, checkout), "commit", result->commit));
}

/* Any other failure of a push leaves it unknown whether that arrived. */
static bool was_refused(const Input *input) {
    const Failure *failure = input->failure;
    return input->job == &JOB_GIT_PUSH && failure && !failure->transient &&
           !text_equal(failure->code, ERR_CANCELLED) && !text_equal(failure->code, ERR_LOST);
}

DeliveryNews delivery_take(Flow *flow, Publish *publish, const Input *input) {
    Checkout *checkout = checkouts_at(flow->session->checkouts, publish->path);
    const char *code = input->failure ? input->failure->code : "";
    Portion portion;
    changes_portion(&publish->changes, publish->path, &portion);
    if (was_refused(input) && checkout->remote.unconfirmed.count) {
        checkout->remote.unconfirmed.count--;
    }
    if (input->job == &JOB_MODEL_CALL) {
        const char *message =
            commit_message_from(flow->arena, input->value, work_in_commit(flow, publish).task);
        publish->message = keyring_name_marks(flow->keyring, message, flow->arena);
    } else if (input->kind == INPUT_ANSWER) {
        take_answer(flow, publish, input->value);
        return publish->approved ? DELIVERY_GOES_ON : DELIVERY_WAITS;
    } else if (text_equal(code, ERR_APPROVAL_STALE)) {
        publish->approved = false;
    } else if (text_equal(code, ERR_BRANCH_MOVED) && checkout->remote.direct) {
        give_way(flow, publish, checkout, &portion);
    } else if (input->value && input->job == &JOB_GIT_PROPOSE) {
        ask_approval(flow, publish, checkout, input->value);
        return DELIVERY_WAITS;
    } else if (input->value && input->job == &JOB_SANDBOX_COMMIT) {
        committed(flow, publish, checkout, &portion, input->value);
    } else if (input->value && input->job == &JOB_GIT_PUSH) {
        pushed(flow, publish, checkout, &portion, input->value);
    } else {
        return DELIVERY_OTHER;
    }
    return DELIVERY_GOES_ON;
}
