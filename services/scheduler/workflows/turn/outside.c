/* Prepare, run the command, publish, ask the forge about what it claims, save. */
#include "common/base/utf8.h"
#include "proto/messages/forge_jobs.h"
#include "proto/messages/tasks.h"
#include "proto/session/inputs.h"
#include "services/scheduler/agent/context/prompts.h"
#include "services/scheduler/workflows/publish/work_log.h"
#include "services/scheduler/workflows/sandbox/network.h"
#include "services/scheduler/workflows/sandbox/workspace.h"
#include "services/scheduler/workflows/workflows.h"

#include <strings.h>

#define REPORT_KEPT_BYTES (16 * KIB)
#define HISTORY_KEPT_BYTES (24 * KIB)
#define CLAIMS_MAX 8
#define CLAIM_MAX_BYTES 500

typedef struct {
    const char *task;
    Slice prompt; /* until the command has been given it */
    const char *report;
    int64_t turn;
    int64_t failed_checks;
    int64_t restarts;
    Strings claims;  /* the URLs that are yet to be looked up */
    Slice confirmed; /* JSON, as is the next */
    Slice published;
} Outside;

static const WireField FIELDS[] = {
    FIELD("task", Outside, task),
    FIELD("prompt", Outside, prompt),
    FIELD("report", Outside, report),
    FIELD("turn", Outside, turn),
    FIELD("failed_checks", Outside, failed_checks),
    FIELD("restarts", Outside, restarts),
    FIELD("claims", Outside, claims),
    FIELD("confirmed", Outside, confirmed),
    FIELD("published", Outside, published),
};
static const WireType STATE = WIRE_TYPE(Outside, FIELDS);

static void begin(Flow *flow, Outside *outside, const AgentInput *input) {
    SessionState *session = flow->session;
    *outside = (Outside){work_asked(flow->arena, input), input->text, .confirmed = S("[]")};
    outside->turn = session->turn = ++session->turn_count;
    work_begin(flow, outside->task);
    session->current = (Turn){.unattended = true};
    flow_event(flow, "message.user",
               json_pack("{so sI so}", "text", json_text(input->text), "turn", session->turn, "by",
                         json_text_or_null(input->by)));
    workspace_prepare(flow, input->text);
}

static void run(Flow *flow, const Outside *outside) {
    const SessionState *session = flow->session;
    SCOPED(Buf) prompt = {0};
    if (session->outside.history.len) {
        buf_printf(&prompt, "<earlier_in_this_session>\n%.*s</earlier_in_this_session>\n\n",
                   SLICE_ARG(session->outside.history));
    }
    buf_add(&prompt, outside->prompt);
    buf_printf(&prompt,
               "\n\n%s%sLeave your changes in the working tree. They are committed and pushed for "
               "you, and the pull request is opened.\n",
               session->notice, *session->notice ? "\n\n" : "");
    ExecRequest request = {
        workspace_target(flow),
        arena_printf(flow->arena, OUTSIDE_PREAMBLE "%s", session->outside.command),
        TASK_DEADLINE_MAX_S, session->outside.typed, .input = buf_slice(&prompt)};
    flow->session->exposed |= request.typed.len > 0;
    flow_event(flow, "outside_agent.started",
               json_pack("{ss}", "command", session->outside.command));
    workspace_step(flow, &JOB_SANDBOX_EXEC, &request, true);
}

/* Moves the claims out of the output, so that none is passed on unconfirmed. */
static Slice take_claims(Flow *flow, Outside *outside, Slice output) {
    SCOPED(Buf) rest = {0};
    while (output.len) {
        Slice line = slice_split(&output, '\n');
        Slice url = slice_trim(line);
        if (!slice_take_prefix(&url, S("PR_CREATED:"))) {
            buf_add(&rest, line);
            buf_add_byte(&rest, '\n');
        } else if (outside->claims.count < CLAIMS_MAX) {
            strings_add(flow->arena, &outside->claims, excerpt(flow->arena, url, CLAIM_MAX_BYTES));
        }
    }
    return arena_copy(flow->arena, buf_slice(&rest));
}

static void ran(Flow *flow, Outside *outside, const ExecResult *result) {
    SessionState *session = flow->session;
    Slice said = take_claims(flow, outside, result->out);
    outside->report = excerpt(flow->arena, utf8_tail(said, REPORT_KEPT_BYTES), REPORT_KEPT_BYTES);
    const char *history = arena_printf(
        flow->arena, "%.*s<asked>\n%s\n</asked>\n<you_said>\n%s\n</you_said>\n",
        SLICE_ARG(session->outside.history),
        excerpt(flow->arena, outside->prompt, HISTORY_KEPT_BYTES / 4), outside->report);
    session->outside.history = utf8_tail(slice_of(history), HISTORY_KEPT_BYTES);
    session->notice = "";
    outside->prompt = S("");
    flow_event(flow, "outside_agent.finished",
               json_pack("{so so sI}", "stdout", json_text(result->out), "stderr",
                         json_text(result->err), "exit_code", result->exit_code));
    network_note_refused(flow, result->refused);
    const char *complaint = exec_complaint(flow->arena, "the outside agent", result);
    if (complaint && result->refused.count) {
        /* Its model's host is the likeliest to be missing. */
        complaint = arena_printf(flow->arena, "%s\nThe network policy refused connections to %s.",
                                 complaint, hosts_text(result->refused, flow->arena));
    }
    if (complaint) {
        flow_fail(flow, "outside_agent_failed", complaint);
        return;
    }
    flow_child(flow, &PUBLISH_WORKFLOW,
               &(PublishInput){outside->task, outside->report,
                               outside->failed_checks < session->check.retries});
}

/* The forge is asked only about the session's own repositories. */
static bool parse_claim(const SessionState *session, Slice url, PullLookup *out) {
    Slice where = url;
    while (where.len && !slice_ends_with(where, S("/"))) {
        where.len--;
    }
    if (!slice_to_int(slice_skip(url, where.len), &out->number) || out->number <= 0 ||
        !(slice_take_suffix(&where, S("/pull/")) || slice_take_suffix(&where, S("/pulls/")))) {
        return false;
    }
    EACH (checkout, session->checkouts) {
        if (*checkout->repo &&
            slice_is_any_case(slice_tail(where, slice_of(checkout->repo).len), checkout->repo)) {
            out->repo = checkout->repo;
            return true;
        }
    }
    return false;
}

static void settle_claim(Flow *flow, Outside *outside, const PullState *pull) {
    const char *url = outside->claims.items[0];
    PullLookup asked;
    if (pull && pull->found && strcasecmp(pull->url, url) == 0 && text_equal(pull->state, "open") &&
        parse_claim(flow->session, slice_of(url), &asked)) {
        OWNED(json_t) confirmed = json_parse(outside->confirmed, IGNORE_ERROR);
        json_array_append_new(confirmed, json_pack("{ss sI ss}", "url", pull->url, "number",
                                                   asked.number, "repo", asked.repo));
        outside->confirmed = json_dump_in(flow->arena, confirmed);
    } else {
        flow_event(flow, "pull_request.unconfirmed", json_pack("{ss}", "url", url));
    }
    ARRAY_REMOVE(&outside->claims, outside->claims.items);
}

static void look_up_claims(Flow *flow, Outside *outside) {
    while (outside->claims.count) {
        PullLookup request = {0};
        if (parse_claim(flow->session, slice_of(outside->claims.items[0]), &request)) {
            flow_step(flow, &JOB_FORGE_PULL, &request, (StepOptions){0});
            return;
        }
        settle_claim(flow, outside, NULL);
    }
    flow_child(flow, &CHECKPOINT_WORKFLOW, &(CheckpointInput){outside->turn, flow->session->head});
}

static void published(Flow *flow, Outside *outside, Slice json) {
    OWNED(json_t) result = json_parse(json, IGNORE_ERROR);
    outside->published = json;
    if (json_at(result, "sent_back")) {
        outside->failed_checks++;
        outside->prompt = arena_copy(flow->arena, json_slice_at(result, "sent_back"));
        run(flow, outside);
    } else {
        look_up_claims(flow, outside);
    }
}

static bool lists(const json_t *pulls, const json_t *wanted) {
    for (size_t i = 0; i < json_array_size(pulls); i++) {
        if (json_equal(json_at(json_array_get(pulls, i), "url"), json_at(wanted, "url"))) {
            return true;
        }
    }
    return false;
}

static void finish(Flow *flow, const Outside *outside) {
    json_t *result = json_parse(outside->published, IGNORE_ERROR);
    json_t *pulls = session_pull_requests(flow->session);
    OWNED(json_t) confirmed = json_parse(outside->confirmed, IGNORE_ERROR);
    for (size_t i = 0; i < json_array_size(confirmed); i++) {
        if (!lists(pulls, json_array_get(confirmed, i))) {
            json_array_append(pulls, json_array_get(confirmed, i));
            json_object_set_new(result, "outcome", json_string(OUTCOME_PR_CREATED));
        }
    }
    json_object_set_new(result, "text", json_string(outside->report));
    json_object_set_new(result, "pull_requests", pulls);
    json_object_set_new(result, "branch", json_string(flow->session->branch));
    flow_succeed(flow, result);
}

static void advance(Flow *flow, void *state, const Input *input) {
    Outside *outside = state;
    if (input->kind == INPUT_LAST && outside->turn && workspace_exists(flow->session)) {
        /* A turn that was cut short can be rewound to as well. */
        flow_sequel(flow, &CHECKPOINT_WORKFLOW,
                    &(CheckpointInput){outside->turn, flow->session->head});
    }
    if (input->kind == INPUT_LAST || workspace_recover(flow, input, &outside->restarts)) {
        return;
    }
    if (input->kind == INPUT_START) {
        begin(flow, outside, input->value);
    } else if (input->job == &JOB_FORGE_PULL) {
        settle_claim(flow, outside, input->value);
        look_up_claims(flow, outside);
    } else if (text_equal(input->name, CHECKPOINT_WORKFLOW.name)) {
        outside->turn = flow->ending && input->failure ? outside->turn : 0;
        finish(flow, outside); /* its work stands even if it could not be saved */
    } else if (flow_pass_failure(flow, input)) {
        return;
    } else if (input->job == &JOB_SANDBOX_EXEC) {
        ran(flow, outside, input->value);
    } else if (text_equal(input->name, PUBLISH_WORKFLOW.name)) {
        published(flow, outside, input->result);
    } else if (network_close(flow)) {
        workspace_prepare(flow, S(""));
    } else {
        run(flow, outside);
    }
}

const Workflow OUTSIDE_WORKFLOW = {
    .name = "outside-agent",
    .version = 1,
    .input = &WIRE_AGENT_INPUT,
    .state = &STATE,
    .lane = LANE_TURN,
    .advance = advance,
};
