/*
 * This runs a task that was asked for in a thread, and keeps one comment there that tells how it
 * goes. A comment that cannot be written never holds the task up or fails it.
 */
#include "proto/messages/forge_runs.h"
#include "proto/messages/tasks.h"
#include "proto/session/git_names.h"
#include "services/scheduler/agent/context/prompts.h"
#include "services/scheduler/flow/network.h"
#include "services/scheduler/flow/workflows.h"
#include "services/scheduler/flow/workspace.h"
#include "services/shared/forges.h"
#include "services/shared/secrets/credentials.h"

#include <inttypes.h>

#define LANE_FORGE "forge"
#define PROGRESS_TIMER "progress"
#define PROGRESS_EVERY_MS MINUTE_MS
#define REPORT_MAX_BYTES (16 * KIB)

typedef struct {
    ForgeTask task;
    Comment comment;
    int64_t started_ms;
    const char *own_co_author; /* This keeps the session's own while the requester stands in. */
    const char *ending;        /* This is the comment's last text, once that is known. */
} ForgeRun;

static const WireField FIELDS[] = {
    STRUCT_FIELD("task", ForgeRun, task, WIRE_FORGE_TASK),
    STRUCT_FIELD("comment", ForgeRun, comment, WIRE_COMMENT),
    FIELD("started_ms", ForgeRun, started_ms),
    FIELD("own_co_author", ForgeRun, own_co_author),
    FIELD("ending", ForgeRun, ending),
};
static const WireType STATE = WIRE_TYPE(ForgeRun, FIELDS);

#define FORGE_REPLY(name, id, ...) {id, &JOB_FORGE_COMMENT},

/* Each step takes a Comment and gives a CommentResult. A source without a row is not answered. */
static const struct {
    const char *source;
    const JobType *job;
} REPLIES[] = {{SOURCE_GITHUB, &JOB_FORGE_COMMENT},
               {"", &JOB_FORGE_COMMENT}, /* Version 1 stored no source. */
               EACH_FORGE(FORGE_REPLY)};

static const JobType *reply_job(ThreadRef thread) {
    for (size_t i = 0; i < COUNT_OF(REPLIES); i++) {
        if (text_equal(REPLIES[i].source, thread.source)) {
            return REPLIES[i].job;
        }
    }
    return NULL;
}

static void tell_progress(Flow *flow, const ForgeRun *run) {
    const JobType *job = reply_job(run->comment.thread);
    if (!job) {
        return;
    }
    int64_t minutes = (flow->now_ms - run->started_ms) / MINUTE_MS;
    Comment comment = run->comment;
    comment.text = *run->task.failed_commit ? "Looking into the failed checks." : "Working on it.";
    if (minutes) {
        comment.text = arena_printf(flow->arena, "%s So far: %" PRId64 " min, %" PRId64 " steps.",
                                    comment.text, minutes, flow->session->current.spent.steps);
    }
    flow_step(flow, job, &comment, (StepOptions){0});
}

/* Returns the layer that has the task's pull request, if that is one of several. */
static const Checkout *layer_asked_on(const Flow *flow, const ForgeTask *task, PullStack *stack) {
    ThreadRef thread = task->thread;
    bool found =
        !thread.is_issue && session_find_stack(flow->session, thread.place, thread.number, stack);
    return found && stack->count > 1 ? stack_find(stack, thread.number) : NULL;
}

static void start_task(Flow *flow, ForgeRun *run, const char *failures) {
    ForgeTask *task = &run->task;
    SCOPED(Buf) prompt = {0};
    buf_add(&prompt, task->prompt);
    if (failures) {
        buf_printf(&prompt, "\n\n<check_output>\n%s\n</check_output>", failures);
    }
    PullStack stack;
    if (layer_asked_on(flow, task, &stack)) {
        buf_printf(&prompt,
                   "\n\nThat is about %s of your stack in %s. Unless the checkout is on "
                   "that one, switch to it with forge_stack before you change anything for it.",
                   thread_reference(task->thread, flow->arena),
                   repo_short_name(stack.current->repo));
    }
    /* Whoever can push to the branch can add a submodule, so a new one gets no credentials. */
    TaskInput input = {buf_slice(&prompt),
                       task->by,
                       .sets_reach = task->updates || workspace_exists(flow->session),
                       .forge_login = "",
                       .asked = task->asked,
                       .plans = *task->plan_mention != '\0'};
    flow_child(flow, task->updates ? &UPDATE_PR_WORKFLOW : &CODING_AGENT_WORKFLOW, &input);
    task->prompt = task->asked = S(""); /* Or they would be stored again at every step. */
}

static void begin(Flow *flow, ForgeRun *run, const ForgeTask *task) {
    *run = (ForgeRun){*task, {task->thread, flow->run_id}, flow->now_ms, flow->session->co_author};
    flow->session->co_author = *task->co_author ? task->co_author : run->own_co_author;
    bool is_on_root = text_equal(task->thread.place, session_root(flow->session)->repo);
    flow->session->asked_on = is_on_root ? task->thread.number : 0;
    flow->session->asked_on_issue = task->thread.is_issue;
    tell_progress(flow, run);
    if (*task->failed_commit) {
        flow_step(flow, &JOB_FORGE_FAILURES,
                  &(FailuresLookup){task->thread.place, task->failed_commit, task->thread.number},
                  (StepOptions){0});
    } else {
        start_task(flow, run, NULL);
    }
}

/* A failure shows only its code, since its message may name the operator's hosts and files. */
static const char *ending_of(const Flow *flow, const ForgeTask *task, const TaskResult *result,
                             const Failure *failure) {
    const char *outcome = result->outcome;
    SCOPED(Buf) text = {0};
    if (failure) {
        return text_equal(failure->code, ERR_CANCELLED)
                   ? "Cancelled."
                   : arena_printf(flow->arena, "Failed: `%s`.", failure->code);
    }
    if (result->plan_rejected) {
        return "The plan was rejected, so nothing has been changed.";
    }
    if (task->reviews) {
        buf_add(&text, S("Done. Nothing was pushed."));
    } else if (text_equal(outcome, OUTCOME_PR_CREATED)) {
        buf_add(&text, S("Done. Opened:\n"));
        EACH (pull, result->pull_requests) {
            buf_printf(&text, "\n- %s", pull->url);
        }
    } else if (!text_equal(outcome, OUTCOME_UPDATED)) {
        buf_add(&text, S("Done, with no changes."));
    } else if (session_pushes(flow->session)) {
        PullStack stack;
        const Checkout *layer = layer_asked_on(flow, task, &stack);
        buf_printf(&text, "Done. Pushed %s",
                   (layer ? layer : session_root(flow->session))->remote.pushed_commit);
    } else {
        buf_add(&text, S("Done. Outboard does not push to forks, so the changes are in the "
                         "session's diff."));
    }
    buf_printf(&text, "\n\n%s",
               without_keys(flow->arena, excerpt(flow->arena, result->report, REPORT_MAX_BYTES)));
    buf_add_byte(&text, '\n');
    network_describe_refused(flow, &text);
    return arena_text(flow->arena, slice_trim(buf_slice(&text)));
}

/* It is a comment of its own, so that people are told of it, and it stays once it is answered. */
static void post_plan(Flow *flow, const ForgeRun *run, const Question *question) {
    if (!text_equal(question->kind, PLAN_APPROVAL) || !reply_job(run->comment.thread)) {
        return;
    }
    OWNED(json_t) details = json_parse(question->details, IGNORE_ERROR);
    const char *mention = run->task.plan_mention;
    const char *text = arena_printf(
        flow->arena,
        "%s\n\n---\n\nNothing has been changed yet. Reply `%s approve` to go ahead, with any "
        "amendments after that; `%s reject` to stop; or `%s` and what you want of a new plan.",
        json_text_at(details, "plan"), mention, mention, mention);
    Comment comment = {run->comment.thread, question->id};
    comment.text = keyring_name_marks(flow->keyring, without_keys(flow->arena, text), flow->arena);
    flow_sequel(flow, &COMMENT_WORKFLOW, &comment);
}

static void advance(Flow *flow, void *state, const Input *input) {
    ForgeRun *run = state;
    if (input->kind == INPUT_START) {
        begin(flow, run, input->value);
    } else if (input->kind == INPUT_ASKED) {
        post_plan(flow, run, input->value);
    } else if (input->kind == INPUT_TIMER) {
        tell_progress(flow, run);
    } else if (input->job && input->job == reply_job(run->comment.thread)) {
        const CommentResult *written = input->value;
        run->comment.id = written ? written->id : run->comment.id;
        flow_timer(flow, PROGRESS_TIMER, PROGRESS_EVERY_MS);
    } else if (input->job == &JOB_FORGE_FAILURES) {
        const ForgeText *failures = input->value;
        start_task(flow, run, failures ? failures->text : "The forge did not show it.");
    } else if (input->kind == INPUT_CHILD) {
        json_t *result = json_parse(input->result, IGNORE_ERROR);
        run->ending = keyring_name_marks(
            flow->keyring, ending_of(flow, &run->task, input->value, input->failure), flow->arena);
        flow_pass_failure(flow, input);
        flow_succeed(flow, result ? result : json_object());
    } else if (input->kind == INPUT_LAST) {
        flow->session->co_author = run->own_co_author;
        flow->session->asked_on = 0;
        run->comment.text = *run->ending ? run->ending : "Cancelled.";
        if (reply_job(run->comment.thread)) {
            flow_sequel(flow, &COMMENT_WORKFLOW, &run->comment);
        }
    }
}

const Workflow FORGE_TASK_WORKFLOW = {
    .name = WORKFLOW_FORGE_TASK,
    .version = 1,
    .input = &WIRE_FORGE_TASK,
    .state = &STATE,
    .lane = LANE_FORGE,
    .advance = advance,
    .hears_questions = true,
};

static void write_comment(Flow *flow, void *state, const Input *input) {
    if (input->kind == INPUT_START) {
        const Comment *comment = input->value;
        flow_step(flow, reply_job(comment->thread), comment, (StepOptions){0});
    } else if (input->kind == INPUT_STEP && !flow_pass_failure(flow, input)) {
        flow_succeed(flow, json_object());
    }
}

const Workflow COMMENT_WORKFLOW = {
    .name = WORKFLOW_COMMENT,
    .version = 1,
    .input = &WIRE_COMMENT,
    .state = &WIRE_NOTHING,
    .quiet = true,
    .background = true,
    .advance = write_comment,
};
