/*
 * Capture, check, describe, commit, have it approved, push, open the pull request. Each stage runs
 * only if the session's record shows it to be owed, so a turn also makes up for what an earlier one
 * could not publish.
 */
#include "common/base/clock.h"
#include "proto/git_jobs.h"
#include "proto/repo.h"
#include "services/scheduler/agent/loop.h"
#include "services/scheduler/agent/prompts.h"
#include "services/scheduler/workflows/lifecycle.h"
#include "services/scheduler/workflows/verdict.h"
#include "services/scheduler/workflows/workflows.h"
#include "services/scheduler/workflows/workspace.h"

/* A missing commit message is not worth a long wait. */
#define DESCRIBE_MAX_STARTS 2

typedef struct {
    const char *task;
    const char *report;
    Changes changes; /* its own copy, since a diff may replace the session's meanwhile */
    bool may_send_back;
    Verdict verdict;
    const char *message;
    int64_t time_s;
    bool pull_request_owed;
    int64_t restarts;
    const char *proposed; /* the commit that a person has been asked about */
    bool approved;
    bool waking; /* the sandbox, which fell asleep meanwhile, for the turn's checkpoint */
} Publish;

static const WireField INPUT_FIELDS[] = {
    FIELD(PublishInput, task),
    FIELD(PublishInput, report),
    FIELD(PublishInput, may_send_back),
};
static const WireType INPUT = WIRE_TYPE(PublishInput, INPUT_FIELDS);

static const WireField FIELDS[] = {
    FIELD(Publish, task),
    FIELD(Publish, report),
    STRUCT_FIELD(Publish, changes, WIRE_CHANGES),
    FIELD(Publish, may_send_back),
    STRUCT_FIELD(Publish, verdict, WIRE_VERDICT),
    FIELD(Publish, message),
    FIELD(Publish, time_s),
    FIELD(Publish, pull_request_owed),
    FIELD(Publish, restarts),
    FIELD(Publish, proposed),
    FIELD(Publish, approved),
    FIELD(Publish, waking),
};
static const WireType STATE = WIRE_TYPE(Publish, FIELDS);

static bool commits(const SessionState *session) {
    return !text_equal(session->publish, PUBLISH_NONE) && !session->policy.read_only;
}

static bool pushes(const SessionState *session) {
    return commits(session) && session_pushes(session);
}

/* Whether the captured tree is other than `tree`, where no tree stands for the base's. */
static bool differs(const Changes *changes, const char *tree) {
    return *tree ? !text_equal(changes->tree, tree) : *changes->patch != '\0';
}

static void commit(Flow *flow, const Publish *publish) {
    if (*publish->message) {
        CommitRequest request = {workspace_target(flow), publish->changes.tree, publish->message,
                                 publish->time_s};
        workspace_step(flow, &JOB_SANDBOX_COMMIT, &request, true);
        return;
    }
    ModelRequest request = {turn_model(flow->session), .purpose = PURPOSE_COMMIT};
    *ARRAY_PUSH(flow->arena, &request.aside) = commit_message_request(
        flow->arena, publish->task, publish->report, publish->changes.summary);
    flow_step(flow, &JOB_MODEL_CALL, &request, (StepOptions){.max_starts = DESCRIBE_MAX_STARTS});
}

static void push(Flow *flow, const Publish *publish) {
    const Checkout *root = session_root(flow->session);
    PushRequest request = {
        .repo = root->repo,
        .branch = flow->session->branch,
        .base_commit = root->base_commit,
        .pushed_commit = root->pushed_commit,
        .bundle = publish->changes.bundle,
        .tree = publish->changes.tree,
        .message = root->commit_message,
        .time_s = publish->time_s,
        .approved_commit = publish->approved ? publish->proposed : "",
    };
    bool cleared = publish->approved || !flow->session->policy.approve_push;
    flow_step(flow, cleared ? &JOB_GIT_PUSH : &JOB_GIT_PROPOSE, &request, (StepOptions){0});
}

static void ask_approval(Flow *flow, Publish *publish, const Proposal *proposal) {
    const Checkout *root = session_root(flow->session);
    publish->proposed = proposal->commit;
    JsonMember details[] = {
        {"repo", json_string(root->repo)},
        {"branch", json_string(flow->session->branch)},
        {"commit", json_string(proposal->commit)},
        {"parent", json_string(proposal->parent)},
        {"message", json_string(root->commit_message)},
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

static void open_pull_request(Flow *flow, const Publish *publish) {
    const Checkout *root = session_root(flow->session);
    PullRequest request = {
        .repo = root->repo,
        .branch = flow->session->branch,
        .base = root->base,
        .title = arena_text(flow->arena, slice_first_line(slice_of(root->commit_message))),
        .body = pull_request_body(flow->arena, publish->task, publish->report),
        .check = verdict_markdown(flow->arena, &publish->verdict, root->pushed_commit),
    };
    flow_step(flow, &JOB_PULL_REQUEST, &request, (StepOptions){0});
}

static void succeed(Flow *flow, const Publish *publish, const char *sent_back) {
    flow_succeed(flow, json_pack("{so ss*}", "check", verdict_json(&publish->verdict), "sent_back",
                                 sent_back));
}

static void proceed(Flow *flow, Publish *publish) {
    const SessionState *session = flow->session;
    const Checkout *root = session_root(session);
    const Changes *changes = &publish->changes;
    bool push_owed = pushes(session) && differs(changes, root->pushed_tree);
    /* It has none if the session was still read-only when it was captured. */
    bool lacks_bundle = push_owed && *changes->patch && !*changes->bundle;
    if (!*changes->tree || lacks_bundle) {
        workspace_capture(flow, pushes(session));
    } else if (verdict_is_owed(flow, &publish->verdict, changes)) {
        verdict_seek(flow, &publish->verdict, changes);
    } else if (commits(session) &&
               (differs(changes, root->committed_tree) || (push_owed && !*root->commit_message))) {
        commit(flow, publish);
    } else if (push_owed) {
        push(flow, publish);
    } else if (publish->pull_request_owed && pushes(session)) {
        open_pull_request(flow, publish);
    } else if (*publish->proposed && !life_is(flow, SANDBOX_RUNNING)) {
        publish->waking = true;
        workspace_prepare(flow, S(""));
    } else {
        succeed(flow, publish, NULL);
    }
}

static void captured(Flow *flow, Publish *publish, const Changes *changes) {
    Checkout *root = session_root(flow->session);
    root->changes = publish->changes = *changes;
    publish->time_s = flow->now_ms / SECOND_MS;
    publish->pull_request_owed = text_equal(flow->session->publish, PUBLISH_PR) &&
                                 !repo_is_local(root->repo) && *changes->patch &&
                                 (differs(changes, root->pushed_tree) || !*root->pull_request_url);
    workspace_log_changes(flow, "changes.captured");
}

static void committed(Flow *flow, const Publish *publish, const CommitResult *result) {
    Checkout *root = session_root(flow->session);
    root->committed_tree = publish->changes.tree;
    root->commit_message = publish->message;
    flow_event(flow, "commit.created",
               json_pack("{ss ss}", "commit", result->commit, "message", publish->message));
}

static void pushed(Flow *flow, const Publish *publish, const PushResult *result) {
    Checkout *root = session_root(flow->session);
    root->pushed_commit = result->commit;
    root->pushed_tree = publish->changes.tree;
    flow_event(flow, "branch.pushed",
               json_pack("{ss ss ss}", "repo", root->repo, "branch", flow->session->branch,
                         "commit", result->commit));
}

static void opened(Flow *flow, Publish *publish, const PullRequestResult *result) {
    Checkout *root = session_root(flow->session);
    publish->pull_request_owed = false;
    if (*result->url) {
        bool same = result->number == root->pull_request_number;
        root->pull_request_url = result->url;
        root->pull_request_number = result->number;
        flow_event(flow, same ? "pull_request.updated" : "pull_request.opened",
                   json_pack("{ss sI}", "url", result->url, "number", result->number));
    }
}

static void advance(Flow *flow, void *state, const Input *input) {
    Publish *publish = state;
    if (input->kind == INPUT_LAST || workspace_recover(flow, input, &publish->restarts)) {
        return;
    }
    if (publish->waking) {
        succeed(flow, publish, NULL); /* whether or not it woke, all is published */
        return;
    }
    if (input->kind == INPUT_START) {
        const PublishInput *start = input->value;
        publish->task = start->task;
        publish->report = start->report;
        publish->may_send_back = start->may_send_back;
    } else if (verdict_take(flow, &publish->verdict, input)) {
        if (!publish->verdict.passed && publish->may_send_back) {
            succeed(flow, publish, verdict_for_agent(flow->arena, &publish->verdict));
            return;
        }
    } else if (input->job == &JOB_MODEL_CALL) {
        const ModelReply *reply = input->value;
        publish->message = commit_message_from(flow->arena, reply, publish->task);
    } else if (input->kind == INPUT_ANSWER) {
        take_answer(flow, publish, input->value);
    } else if (input->failure && text_equal(input->failure->code, ERR_APPROVAL_STALE)) {
        publish->approved = false;
    } else if (flow_pass_failure(flow, input)) {
        return;
    } else if (input->job == &JOB_GIT_PROPOSE) {
        ask_approval(flow, publish, input->value);
        return;
    } else if (input->job == &JOB_SANDBOX_CAPTURE) {
        captured(flow, publish, input->value);
    } else if (input->job == &JOB_SANDBOX_COMMIT) {
        committed(flow, publish, input->value);
    } else if (input->job == &JOB_GIT_PUSH) {
        pushed(flow, publish, input->value);
    } else if (input->job == &JOB_PULL_REQUEST) {
        opened(flow, publish, input->value);
    }
    if (input->kind != INPUT_ANSWER || publish->approved) {
        proceed(flow, publish);
    }
}

const Workflow PUBLISH_WORKFLOW = {
    .name = "publish",
    .version = 3,
    .input = &INPUT,
    .state = &STATE,
    .quiet = true,
    .advance = advance,
};
