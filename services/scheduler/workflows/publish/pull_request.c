#include "proto/messages/forge_jobs.h"
#include "services/scheduler/agent/context/budget.h"
#include "services/scheduler/agent/context/prompts.h"
#include "services/scheduler/workflows/publish/publication.h"
#include "services/scheduler/workflows/publish/work_log.h"
#include "services/scheduler/workflows/sandbox/network.h"
#include "services/shared/repo.h"

#include <inttypes.h>

/* A template is not worth a long wait. */
#define DESCRIBE_MAX_STARTS 2

bool pull_request_is_owed(const Flow *flow, const Checkout *checkout, const Portion *portion) {
    /* A branch that is its own base is somebody else's, or the default. */
    return text_equal(flow->session->publish, PUBLISH_PR) && delivery_pushes(flow->session) &&
           !repo_is_local(checkout->repo) && !text_equal(checkout->remote.branch, checkout->base) &&
           portion->changed &&
           (delivery_is_owed(flow, checkout, portion) || checkout->remote.pull_request_owed ||
            !*checkout->remote.pull_request_url);
}

/* Lists the session's other pull requests, and returns their number. */
static int64_t list_others(const SessionState *session, const Checkout *own, Buf *out) {
    int64_t count = 0;
    EACH (other, session->checkouts) {
        if (other != own && *other->remote.pull_request_url) {
            buf_printf(out, "%s- %s\n", count++ ? "" : "Part of one change, with:\n\n",
                       other->remote.pull_request_url);
        }
    }
    return count;
}

static const char *check_to_show(const Verdict *verdict) {
    if (!verdict->reached) {
        return "";
    }
    return verdict->passed ? "passed" : "failed";
}

static const char *title_of(const Flow *flow, const Publish *publish, const Checkout *checkout) {
    if (*checkout->title) {
        return checkout->title;
    }
    /* It has made no commit of its own if a sync brought in the whole branch. */
    const char *message = *checkout->commit_message
                              ? checkout->commit_message
                              : commit_message_from(flow->arena, NULL, publish->task);
    return arena_text(flow->arena, slice_first_line(slice_of(message)));
}

/* This has all but the description. */
static PullRequest request_for(Flow *flow, const Publish *publish, Checkout *checkout) {
    SCOPED(Buf) top = {0};
    buf_add_text(&top,
                 verdict_markdown(flow->arena, &publish->verdict, checkout->remote.pushed_commit));
    network_describe_refused(flow, &top);
    SCOPED(Buf) others = {0};
    checkout->remote.linked = list_others(flow->session, checkout, &others);
    buf_printf(&top, "%s%s", top.len && others.len ? "\n" : "", buf_text(&others));
    return (PullRequest){
        .repo = checkout->repo,
        .branch = session_branch_of(flow->session, checkout),
        .base = checkout->base,
        .title = title_of(flow, publish, checkout),
        .draft = flow->session->draft,
        .check = arena_text(flow->arena, buf_slice(&top)),
        .check_failed = verdict_failed(&publish->verdict),
    };
}

/* A filled template is a form for people to go on with, so later turns only add to it. */
static void describe(Flow *flow, const Publish *publish, const Checkout *checkout,
                     PullRequest *request) {
    const char *closing = "";
    if (flow->session->issue && checkout == session_root(flow->session)) {
        closing = arena_printf(flow->arena, "\n\nCloses #%" PRId64 ".", flow->session->issue);
    }
    work_report(flow, publish->task, publish->report); /* An earlier release may have begun it. */
    if (*publish->description) {
        request->body =
            work_under(flow, arena_printf(flow->arena, "%s%s", publish->description, closing));
    } else {
        request->sections = work_sections(flow, closing);
        request->described_ms = checkout->remote.described_ms;
    }
}

static void fill_template(Flow *flow, const Publish *publish) {
    Portion portion;
    changes_portion(&publish->changes, publish->path, &portion);
    ModelRequest request = turn_request(flow->session, PURPOSE_PULL_REQUEST);
    WorkSummary work = work_summary(flow, 0);
    *ARRAY_PUSH(flow->arena, &request.aside) =
        template_request(flow->arena, publish->template, work.task, work.report, portion.summary);
    flow_step(flow, &JOB_MODEL_CALL, &request, (StepOptions){.max_starts = DESCRIBE_MAX_STARTS});
}

void pull_request_open(Flow *flow, const Publish *publish, Checkout *checkout) {
    if (*publish->template) {
        fill_template(flow, publish);
    } else if (!publish->template_sought && !*checkout->remote.pull_request_url) {
        flow_step(flow, &JOB_FORGE_TEMPLATE, &(TemplateLookup){checkout->repo},
                  (StepOptions){.max_starts = DESCRIBE_MAX_STARTS});
    } else {
        PullRequest request = request_for(flow, publish, checkout);
        describe(flow, publish, checkout, &request);
        flow_step(flow, &JOB_PULL_REQUEST, &request,
                  (StepOptions){.peer_known = *checkout->remote.pull_request_url != '\0'});
    }
}

bool pull_request_describe(Flow *flow, Publish *publish, const Input *input) {
    if (input->job == &JOB_FORGE_TEMPLATE) {
        const ForgeText *found = input->value;
        publish->template = found ? found->text : "";
        publish->template_sought = true;
        return true;
    }
    if (input->job == &JOB_MODEL_CALL && *publish->template) {
        publish->description = template_from(flow->arena, input->value, publish->template,
                                             work_summary(flow, 0).report);
        publish->template = "";
        return true;
    }
    return false;
}

static bool is_outdated(const Flow *flow, const Publish *publish, const Checkout *checkout) {
    SCOPED(Buf) others = {0};
    if (!*checkout->remote.pull_request_url || !delivery_pushes(flow->session)) {
        return false;
    }
    return !text_equal(checkout->remote.shown_check, check_to_show(&publish->verdict)) ||
           (publish->opened &&
            list_others(flow->session, checkout, &others) != checkout->remote.linked);
}

bool pull_request_amend_next(Flow *flow, Publish *publish) {
    EACH (checkout, flow->session->checkouts) {
        if (is_outdated(flow, publish, checkout)) {
            PullRequest request = request_for(flow, publish, checkout);
            request.amends = true;
            publish->path = checkout->path;
            flow_step(flow, &JOB_PULL_REQUEST, &request, (StepOptions){.peer_known = true});
            return true;
        }
    }
    return false;
}

void pull_request_take(Flow *flow, Publish *publish, const PullRequestResult *result) {
    Checkout *checkout = checkouts_at(flow->session->checkouts, publish->path);
    checkout->remote.shown_check = check_to_show(&publish->verdict);
    checkout->remote.pull_request_ms = flow->now_ms;
    if (publish->pull_request_owed && *result->url) {
        checkout->remote.described_ms = flow->now_ms;
        bool same = result->number == checkout->remote.pull_request_number;
        publish->opened |= !same;
        checkout->remote.pull_request_owed = false;
        checkout->remote.pull_request_url = result->url;
        checkout->remote.pull_request_number = result->number;
        flow_event(flow, same ? "pull_request.updated" : "pull_request.opened",
                   json_pack("{ss sI ss}", "url", result->url, "number", result->number, "repo",
                             checkout->repo));
    }
    publish->pull_request_owed = false;
}
