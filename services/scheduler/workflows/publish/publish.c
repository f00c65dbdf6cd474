/*
 * Capture and check; then for each checkout describe, commit, have it approved, push and open the
 * pull request. Each stage runs only if the session's record shows it to be owed, so a turn also
 * makes up for what an earlier one could not publish.
 */
#include "common/base/clock.h"
#include "services/scheduler/workflows/publish/publication.h"
#include "services/scheduler/workflows/publish/work_log.h"
#include "services/scheduler/workflows/sandbox/lifecycle.h"
#include "services/scheduler/workflows/sandbox/workspace.h"
#include "services/scheduler/workflows/workflows.h"

static const WireField INPUT_FIELDS[] = {
    FIELD("task", PublishInput, task),
    FIELD("report", PublishInput, report),
    FIELD("may_send_back", PublishInput, may_send_back),
};
static const WireType INPUT = WIRE_TYPE(PublishInput, INPUT_FIELDS);

static const WireField FIELDS[] = {
    FIELD("task", Publish, task),
    FIELD("report", Publish, report),
    STRUCT_FIELD("changes", Publish, changes, WIRE_CHANGES),
    FIELD("may_send_back", Publish, may_send_back),
    STRUCT_FIELD("verdict", Publish, verdict, WIRE_VERDICT),
    FIELD("message", Publish, message),
    FIELD("time_s", Publish, time_s),
    FIELD("pull_request_owed", Publish, pull_request_owed),
    FIELD("restarts", Publish, restarts),
    FIELD("proposed", Publish, proposed),
    FIELD("approved", Publish, approved),
    FIELD("waking", Publish, waking),
    FIELD("done", Publish, done),
    FIELD("path", Publish, path),
    FIELD("updated", Publish, updated),
    FIELD("opened", Publish, opened),
    FIELD("asked", Publish, waited),
    FIELD("template", Publish, template),
    FIELD("description", Publish, description),
    FIELD("template_sought", Publish, template_sought),
};
static const WireType STATE = WIRE_TYPE(Publish, FIELDS);

/* Returns the checkout at hand, or NULL once all are done. */
static Checkout *at_hand(const Flow *flow, const Publish *publish, Portion *portion) {
    const Changes *changes = &publish->changes;
    size_t count = changes->portions.count ? changes->portions.count : 1;
    size_t done = (size_t)publish->done;
    const char *path = done + 1 < count ? changes->portions.items[count - 1 - done].path : "";
    Checkout *checkout = checkouts_at(flow->session->checkouts, path);
    return done < count && changes_portion(changes, path, portion) && checkout && *checkout->repo
               ? checkout
               : NULL;
}

static void turn_to(const Flow *flow, Publish *publish, int64_t done) {
    publish->done = done;
    publish->message = publish->proposed = publish->description = "";
    publish->approved = publish->template_sought = false;
    Portion portion;
    const Checkout *checkout = at_hand(flow, publish, &portion);
    publish->path = checkout ? checkout->path : "";
    publish->pull_request_owed = checkout && pull_request_is_owed(flow, checkout, &portion);
}

/* It has none if the session was still read-only when it was captured. */
static bool lacks_bundle(const Flow *flow, const Checkout *checkout, const Portion *portion) {
    return delivery_is_owed(flow, checkout, portion) && portion->changed && !*portion->bundle;
}

static void succeed(Flow *flow, const Publish *publish, const char *sent_back) {
    const char *outcome = publish->opened    ? OUTCOME_PR_CREATED
                          : publish->updated ? OUTCOME_UPDATED
                                             : OUTCOME_NO_CHANGES;
    flow_succeed(flow, json_pack("{so ss ss*}", "check", verdict_json(&publish->verdict), "outcome",
                                 outcome, "sent_back", sent_back));
}

static void proceed(Flow *flow, Publish *publish) {
    Portion portion;
    Checkout *checkout = at_hand(flow, publish, &portion);
    if (!*publish->changes.tree || (checkout && lacks_bundle(flow, checkout, &portion))) {
        workspace_capture(flow, delivery_pushes(flow->session));
        return;
    }
    if (verdict_is_owed(flow, &publish->verdict, &publish->changes)) {
        verdict_seek(flow, &publish->verdict, &publish->changes);
        return;
    }
    for (; checkout; checkout = at_hand(flow, publish, &portion)) {
        if (delivery_proceed(flow, publish, checkout, &portion)) {
            return;
        }
        if (publish->pull_request_owed && delivery_pushes(flow->session)) {
            pull_request_open(flow, publish, checkout);
            return;
        }
        turn_to(flow, publish, publish->done + 1);
    }
    if (pull_request_amend_next(flow, publish)) {
        return;
    }
    if (publish->waited && !sandbox_is(flow, SANDBOX_RUNNING)) {
        publish->waking = true;
        workspace_prepare(flow, S(""));
    } else {
        succeed(flow, publish, NULL);
    }
}

/* Before anything is pushed, so that no part of a change goes out without the rest. */
static bool check_obstacles(Flow *flow, const Changes *changes) {
    EACH (checkout, flow->session->checkouts) {
        Portion portion;
        if (!*checkout->repo || !changes_portion(changes, checkout->path, &portion) ||
            !delivery_is_owed(flow, checkout, &portion)) {
            continue;
        }
        if (checkout->submodule && !text_equal(checkout->access, CHECKOUT_WRITE)) {
            flow_fail(flow, "submodule_read_only",
                      arena_printf(flow->arena,
                                   "the changes are in the session's diff, but those in %s cannot "
                                   "be pushed: the session may only read %s",
                                   checkout->path, checkout->repo));
            return false;
        }
        if (checkout->behind) {
            flow_fail(
                flow, ERR_BRANCH_MOVED,
                "the files have gone back to before commits that are on the "
                "remote, and a push would undo those; the task update-pr takes them in again");
            return false;
        }
    }
    return true;
}

static void captured(Flow *flow, Publish *publish, const Changes *changes) {
    Checkout *root = session_root(flow->session);
    publish->updated =
        !delivery_pushes(flow->session) && !text_equal(changes->patch, root->logged_patch);
    root->changes = publish->changes = *changes;
    publish->time_s = flow->now_ms / SECOND_MS;
    work_capture(flow, changes);
    workspace_log_changes(flow, "changes.captured");
    turn_to(flow, publish, 0);
}

/* Says whether to go on. */
static bool take(Flow *flow, Publish *publish, const Input *input) {
    if (input->kind == INPUT_START) {
        const PublishInput *start = input->value;
        publish->task = start->task;
        publish->report = start->report;
        publish->may_send_back = start->may_send_back;
        work_report(flow, start->task, start->report);
    } else if (verdict_take(flow, &publish->verdict, input)) {
        if (!publish->verdict.passed && !publish->verdict.undo_owed && publish->may_send_back) {
            succeed(flow, publish, verdict_for_agent(flow->arena, &publish->verdict));
            return false;
        }
    } else if (flow_pass_failure(flow, input)) {
        return false;
    } else if (input->job == &JOB_SANDBOX_CAPTURE) {
        captured(flow, publish, input->value);
        return check_obstacles(flow, input->value);
    } else if (input->job == &JOB_PULL_REQUEST) {
        pull_request_take(flow, publish, input->value);
    }
    return true;
}

static void advance(Flow *flow, void *state, const Input *input) {
    Publish *publish = state;
    if (input->kind == INPUT_LAST || workspace_recover(flow, input, &publish->restarts)) {
        return;
    }
    if (input->kind == INPUT_STALLED) {
        publish->waited = true;
        return;
    }
    if (publish->waking) {
        succeed(flow, publish, NULL); /* whether or not it woke, all is published */
        return;
    }
    publish->waited |= *publish->proposed != '\0';
    DeliveryNews news = pull_request_describe(flow, publish, input)
                            ? DELIVERY_GOES_ON
                            : delivery_take(flow, publish, input);
    if (news == DELIVERY_GOES_ON || (news == DELIVERY_OTHER && take(flow, publish, input))) {
        proceed(flow, publish);
    }
}

const Workflow PUBLISH_WORKFLOW = {
    .name = "publish",
    .version = 5,
    .input = &INPUT,
    .state = &STATE,
    .quiet = true,
    .advance = advance,
    .hears_stalls = true,
};
