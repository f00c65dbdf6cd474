/*
 * A turn takes one message to its end: the agent works until it stops, its changes are published,
 * and the files are saved. The workflows `agent` and `outside-agent` differ only in who works.
 */
#include "common/wire/from_json.h"
#include "services/scheduler/flow/branch_name.h"
#include "services/scheduler/flow/network.h"
#include "services/scheduler/flow/workflows.h"
#include "services/scheduler/flow/workspace.h"
#include "services/scheduler/workflows/publish/review.h"
#include "services/scheduler/workflows/publish/work_log.h"
#include "services/scheduler/workflows/turn/stages.h"
#include "services/shared/picture.h"

#define JOINED_MAX 8
#define CONFLICTS_MAX 3

static const Stage ADOPT_STAGE, ATTEMPTS_STAGE, PREPARE_STAGE, CATCH_UP_STAGE, CHOOSE_AGENT_STAGE,
    OWN_AGENT_STAGE, PUBLISH_STAGE, CHECKPOINT_STAGE, FINISH_STAGE;

// clang-format off
static const Move MOVES[] = {
    /* When this stage      has ended so,       this one begins. */
    /* The first has work only once an attempt has been picked. */
    {&ADOPT_STAGE,          STAGE_DONE,         &PREPARE_STAGE},
    {&PREPARE_STAGE,        STAGE_DONE,         &CATCH_UP_STAGE},
    {&CATCH_UP_STAGE,       STAGE_DONE,         &CHOOSE_AGENT_STAGE},
    {&CHOOSE_AGENT_STAGE,   TURN_OWN_AGENT,     &OWN_AGENT_STAGE},
    {&CHOOSE_AGENT_STAGE,   TURN_OUTSIDE_AGENT, &OUTSIDE_AGENT_STAGE},
    {&CHOOSE_AGENT_STAGE,   TURN_HANDED_IN,     &PUBLISH_STAGE},
    {&CHOOSE_AGENT_STAGE,   TURN_ATTEMPTS,      &ATTEMPTS_STAGE},
    {&ATTEMPTS_STAGE,       STAGE_DONE,         &ADOPT_STAGE},
    /* The wait for a plan's approval has work only in a turn that plans first. */
    {&AWAIT_PLAN_STAGE,     STAGE_DONE,         &PUBLISH_STAGE},
    {&AWAIT_PLAN_STAGE,     TURN_PLAN_ANSWERED, &PREPARE_STAGE},
    {&AWAIT_PLAN_STAGE,     TURN_PLAN_DROPPED,  &CHECKPOINT_STAGE},
    {&OWN_AGENT_STAGE,      STAGE_DONE,         &AWAIT_PLAN_STAGE},
    {&OUTSIDE_AGENT_STAGE,  STAGE_DONE,         &PUBLISH_STAGE},
    {&OUTSIDE_AGENT_STAGE,  TURN_NEEDS_SANDBOX, &PREPARE_STAGE},
    {&PUBLISH_STAGE,        TURN_SENT_BACK,     &CHOOSE_AGENT_STAGE},
    {&PUBLISH_STAGE,        STAGE_DONE,         &CONFIRM_CLAIMS_STAGE},
    /* Only an outside agent can claim to have opened a pull request by itself. */
    {&CONFIRM_CLAIMS_STAGE, TURN_ONE_DONE,      &CONFIRM_CLAIMS_STAGE},
    {&CONFIRM_CLAIMS_STAGE, STAGE_DONE,         &CHECKPOINT_STAGE},
    {&CHECKPOINT_STAGE,     STAGE_DONE,         &FINISH_STAGE},
};
// clang-format on

static const StageTable TABLE = {MOVES, COUNT_OF(MOVES)};

static void keep_report(TurnRun *turn, const char *report) {
    turn->outside.report = report;
    turn->loop.text = slice_of(report);
}

static StageEnd adopt(Flow *flow, void *state) {
    const TurnRun *turn = state;
    if (text_empty(turn->picked.session)) {
        return STAGE_DONE;
    }
    flow_child(flow, &ADOPT_WORKFLOW, &turn->picked);
    return STAGE_WAITS;
}

static StageEnd adopted(Flow *flow, void *state, const Input *input) {
    TurnRun *turn = state;
    keep_report(turn, arena_text(flow->arena, ((const SubagentResult *)input->value)->report));
    /* A retry has no other record of the report. */
    work_report(flow, turn->task, excerpt(flow->arena, turn->loop.text, REPORT_KEPT_BYTES));
    turn->loop.briefing = (Briefing){.owed = true};
    flow->session->current.handed_in = true;
    flow->session->current.open_run = "";
    return STAGE_DONE;
}

static const Stage ADOPT_STAGE = {"adopt", .begin = adopt, .take = adopted,
                                  .child = &ADOPT_WORKFLOW};

static StageEnd prepare(Flow *flow, void *state) {
    workspace_prepare(flow, S(""));
    return STAGE_WAITS;
}

static const Stage PREPARE_STAGE = {"prepare", .begin = prepare, .child = &PREPARE_WORKFLOW};

/* A task has synced already, before it began the turn, and so has a side session's parent. */
static StageEnd catch_up(Flow *flow, void *state) {
    const TurnRun *turn = state;
    if (*flow->session->side_of) {
        return STAGE_DONE;
    }
    if (flow->session->policy.read_only && checkout_has_origin(session_root(flow->session)) &&
        session_root(flow->session)->fetched_ms < turn->began_ms) {
        workspace_notify(flow,
                         "The workspace is read-only, so `origin/*` may be out of date. For the "
                         "latest, clone `git remote get-url origin` into /tmp.");
    }
    SyncInput input = {flow->is_child ? 0 : turn->began_ms, .optional = true};
    return workspace_catch_up(flow, input) ? STAGE_WAITS : STAGE_DONE;
}

/* The agent may well be able to mend what has kept its checkout from being synced. */
static StageEnd stay_behind(Flow *flow, void *state, const Input *input) {
    workspace_notify(flow, arena_printf(flow->arena, "The remote's news could not be taken in: %s",
                                        input->failure->message));
    return STAGE_DONE;
}

static const Stage CATCH_UP_STAGE = {"catch_up", .begin = catch_up, .recover = stay_behind,
                                     .child = &CATCH_UP_WORKFLOW};

static StageEnd choose_agent(Flow *flow, void *state) {
    const TurnRun *turn = state;
    if (flow->session->current.handed_in) {
        return TURN_HANDED_IN;
    }
    if (flow->session->current.wanted.count > 1 && !flow->session->current.planning) {
        return TURN_ATTEMPTS;
    }
    EACH (checkout, flow->session->checkouts) {
        PullStack stack = stack_of(flow->session->layers, checkout);
        if (stack.count > 1) {
            workspace_notify(flow, stack_for_agent(flow->arena, &stack));
        }
    }
    return turn->is_outside ? TURN_OUTSIDE_AGENT : TURN_OWN_AGENT;
}

static const Stage CHOOSE_AGENT_STAGE = {"choose_agent", choose_agent};

static StageEnd start_attempts(Flow *flow, void *state) {
    TurnRun *turn = state;
    loop_pass_on_news(flow, &turn->loop);
    /* An attempt's own message is only shown, but may name a skill that it has to load. */
    Strings skills = turn->loop.briefing.commands;
    Slice shown =
        slice_of(skills.count ? arena_printf(flow->arena, "/%s", *skills.items) : turn->task);
    flow_child(flow, &ATTEMPTS_WORKFLOW,
               &(AttemptsInput){turn->task, turn->is_outside ? turn->outside.prompt : shown});
    return STAGE_WAITS;
}

static StageEnd take_pick(Flow *flow, void *state, const Input *input) {
    ((TurnRun *)state)->picked = *(const AdoptInput *)input->value;
    return STAGE_DONE;
}

static const Stage ATTEMPTS_STAGE = {"attempts", .begin = start_attempts, .take = take_pick,
                                     .child = &ATTEMPTS_WORKFLOW};

static StageEnd start_loop(Flow *flow, void *state) {
    TurnRun *turn = state;
    loop_start(flow, &turn->loop);
    return STAGE_WAITS;
}

/* The loop issues model calls and tool calls, and deals with their failures, by itself. */
static StageEnd feed_loop(Flow *flow, void *state, const Input *input) {
    TurnRun *turn = state;
    if (!loop_take(flow, &turn->loop, input)) {
        return STAGE_WAITS;
    }
    flow->session->current.open_run = ""; /* No message can join the turn any more. */
    return STAGE_DONE;
}

static const Stage OWN_AGENT_STAGE = {"own_agent", .begin = start_loop, .take = feed_loop,
                                      .recover = feed_loop};

static Slice report_of(const TurnRun *turn) {
    return turn->is_outside ? slice_of(turn->outside.report) : turn->loop.text;
}

/* For a run that is failing, this records what it had come to. */
static StageEnd finish(Flow *flow, void *state) {
    const TurnRun *turn = state;
    const SessionState *session = flow->session;
    json_t *pulls = session_pull_requests(session);
    bool opened_its_own = outside_add_pull_requests(&turn->outside, pulls);
    JsonMember members[] = {
        {"text", json_text(report_of(turn))},
        {"outcome", json_text_or_null(opened_its_own ? OUTCOME_PR_CREATED : turn->outcome)},
        {"pull_requests", pulls},
        {"branch", json_string(session_present_branch(session))},
        {"pushed_commit", json_text_or_null(session_root(session)->remote.pushed_commit)},
    };
    json_t *result = with_proof(JSON_FROM(members), &turn->proof);
    if (text_equal(session->purpose, SIDE_REVIEW)) {
        json_object_set_new(result, "review", review_json(&session->evidence.review));
    }
    if (session->current.planning && !flow->ending) {
        json_object_set_new(result, "plan_rejected", json_true());
    }
    if (!text_empty(session->current.picked)) {
        json_object_set_new(result, "picked_session_id", json_string(session->current.picked));
    }
    if (!turn->is_outside) {
        json_object_set_new(result, "spent", turn_spent_json(&session->current));
    }
    flow_succeed(flow, network_with_refused(flow, result, session->current.refused_hosts));
    return STAGE_DONE;
}

static const Stage FINISH_STAGE = {"finish", finish};

static StageEnd publish(Flow *flow, void *state) {
    const TurnRun *turn = state;
    flow->session->current.handed_in = true;
    if (!session_has_repo(flow->session) || text_equal(flow->session->purpose, SIDE_REVIEW)) {
        return STAGE_DONE;
    }
    PublishInput input = {turn->task, excerpt(flow->arena, report_of(turn), REPORT_KEPT_BYTES),
                          turn->failed_checks < flow->session->check.retries,
                          turn->conflicts < CONFLICTS_MAX, .has_agent = true};
    flow_child(flow, &PUBLISH_WORKFLOW, &input);
    return STAGE_WAITS;
}

static void keep_result(Flow *flow, TurnRun *turn, const PublishResult *result) {
    Turn *current = &flow->session->current;
    turn->proof = result->proof;
    turn->outcome = current->outcome = outcome_join(current->outcome, result->outcome);
}

static StageEnd published(Flow *flow, void *state, const Input *input) {
    TurnRun *turn = state;
    const PublishResult *result = input->value;
    keep_result(flow, turn, result);
    /* Where nothing was to be published, work stands without a patch; but a task has no outcome. */
    if (!text_equal(flow->session->publish, PUBLISH_MODE_NONE) ||
        flow->session->current.unattended) {
        flow_pass_failure(flow, input);
    }
    if (flow->ending) {
        return finish(flow, turn);
    }
    if (!*result->sent_back) {
        return STAGE_DONE;
    }
    flow->session->current.handed_in = false;
    turn->conflicts += result->conflicted;
    turn->failed_checks += !result->conflicted && !result->remarked;
    if (turn->is_outside) {
        turn->outside.prompt = slice_of(result->sent_back);
    } else {
        workspace_notify(flow, result->sent_back);
    }
    return TURN_SENT_BACK;
}

static const Stage PUBLISH_STAGE = {"publish", .begin = publish, .take = published,
                                    .recover = published, .child = &PUBLISH_WORKFLOW};

static StageEnd save(Flow *flow, void *state) {
    const TurnRun *turn = state;
    if (turn->number == 0) {
        return STAGE_DONE;
    }
    flow_child(flow, &CHECKPOINT_WORKFLOW, &(CheckpointInput){turn->number, flow->session->head});
    return STAGE_WAITS;
}

/* The turn's work stands even if it could not be saved. */
static StageEnd saved(Flow *flow, void *state, const Input *input) {
    TurnRun *turn = state;
    if (!flow->ending || !input->failure) {
        turn->number = 0;
    }
    return flow->ending ? finish(flow, turn) : STAGE_DONE;
}

static const Stage CHECKPOINT_STAGE = {"checkpoint", .begin = save, .take = saved, .recover = saved,
                                       .child = &CHECKPOINT_WORKFLOW};

static bool steers(const void *input) {
    return ((const AgentInput *)input)->steers;
}

static bool admits(const SessionState *session) {
    const Turn *turn = &session->current;
    bool is_elsewhere = turn->wanted.count > 1 && !turn->planning;
    return !text_empty(turn->open_run) && !is_elsewhere && turn->joined.count < JOINED_MAX;
}

/* This logs the message too. */
static Message user_message(Flow *flow, const AgentInput *input, const char *joined_run,
                            const char *question) {
    Message message = message_of_text(flow->arena, ROLE_USER, input->text);
    json_t *pictures = input->pictures.count ? json_array() : NULL;
    EACH (picture, input->pictures) {
        json_array_append_new(pictures, picture_json(picture->blob, picture->media_type));
        *ARRAY_PUSH(flow->arena, &message.blocks) = *picture;
    }
    flow_event(flow, "message.user",
               json_pack("{so sI so ss* ss* so*}", "text", json_text(input->text), "turn",
                         flow->session->turn, "by", json_text_or_null(input->by), "joined_run_id",
                         joined_run, "answers", question, "images", pictures));
    return message;
}

/* `question` is the one that the message answers, or NULL. */
static void join(Flow *flow, const AgentInput *input, const char *question) {
    Turn *current = &flow->session->current;
    Message message = user_message(flow, input, current->open_run, question);
    bool fits_answer = question && !input->pictures.count && input->text.len <= ANSWER_MAX_BYTES;
    if (!fits_answer) {
        *ARRAY_PUSH(flow->arena, &current->joined) = message;
        work_join(flow, work_asked(flow->arena, input));
    }
    if (question) {
        Slice text = fits_answer ? input->text : S(ANSWER_FOLLOWS);
        flow_answer(flow, &(Answer){question, .text = text, input->by, ""});
    }
    if (!text_empty(input->model) && !text_equal(input->model, turn_model(flow->session))) {
        flow_abandon_waits(flow, current->open_run, MODEL_STREAM);
    }
    if (!text_empty(input->model) || !text_empty(input->effort)) {
        session_forget_opening(flow->session);
    }
    current->model = text_empty(input->model) ? current->model : input->model;
    current->effort = text_empty(input->effort) ? current->effort : input->effort;
    flow_succeed(flow, json_pack("{ss}", "joined_run_id", current->open_run));
}

static void start_agent(Flow *flow, TurnRun *turn, const AgentInput *input) {
    if (turn->is_outside) {
        turn->outside.prompt = input->text;
        return;
    }
    flow->session->current.open_run = flow->run_id;
    turn->loop.briefing.owed = true;
    briefing_hear(&turn->loop.briefing, input->text, flow->arena);
}

static void start_stages(Flow *flow, TurnRun *turn) {
    /* Nobody goes back to a reviewer's files. */
    turn->number = text_equal(flow->session->purpose, SIDE_REVIEW) ? 0 : flow->session->turn;
    turn->began_ms = flow->now_ms;
    if (!turn->is_outside) {
        deadline_set(flow, turn_budget(flow->session).seconds * SECOND_MS);
    }
    stages_start(&TABLE, flow, turn, &turn->stage);
}

/* Adds the message to the conversation, which the first one begins. */
static void tell_own_agent(Flow *flow, const TurnRun *turn, const Message *message) {
    SessionState *session = flow->session;
    if (session->head == 0) {
        Slice brief = system_prompt(flow->arena, agent_role(""), session, flow->now_ms);
        Message root = message_of_text(flow->arena, ROLE_SYSTEM, brief);
        conversation_restart(conversation_of_session(flow), (Messages){&root, 1});
        if (session->policy.read_only) {
            workspace_notify(flow, READ_ONLY_NOTICE);
        }
    }
    conversation_say(conversation_of_session(flow), message);
    if (session->wants_title) {
        session->wants_title = false;
        flow_sequel(flow, &TITLE_WORKFLOW, &(TitleInput){turn->task});
    }
}

/* A branch that nobody has seen must not be named for a request that was withdrawn at once. */
static void rename_unused_branch(Flow *flow, Slice request) {
    SessionState *session = flow->session;
    bool is_unused = session_has_repo(session) && session->turn_count == 1 &&
                     !session->work.count && session->current.spent.steps <= 1 &&
                     text_empty(session->forked_from);
    EACH (checkout, session->checkouts) {
        is_unused &=
            !checkout_has_sent(checkout) && (checkout->submodule || !*checkout->remote.branch);
    }
    /* A task's text opens with words of ours. */
    if (!is_unused || flow->is_child) {
        return;
    }
    session->branch = branch_name(flow->arena, request, flow->now_ms, flow->session_number);
    EACH (checkout, session->checkouts) {
        checkout->inherited = checkout->present && *checkout->repo;
    }
    workspace_notify(flow,
                     arena_printf(flow->arena, "The branch is now called %s.", session->branch));
}

static void begin(Flow *flow, TurnRun *turn, const AgentInput *input) {
    SessionState *session = flow->session;
    rename_unused_branch(flow, input->text);
    turn->task = work_asked(flow->arena, input);
    session->current = (Turn){.model = input->model,
                              .effort = input->effort,
                              .budget = input->budget,
                              .unattended = input->unattended,
                              .run = flow->run_id,
                              .previous = session->turn,
                              .by = input->by,
                              .wanted = input->attempts};
    session->turn = ++session->turn_count;
    work_begin(flow, turn->task);
    workspace_name_branch(flow, input->text);
    start_stages(flow, turn);
    Message message = user_message(flow, input, NULL, NULL);
    start_agent(flow, turn, input);
    /* An attempt's conversation ends with the message already. */
    if (!turn->is_outside && !text_equal(session->purpose, SIDE_ATTEMPT)) {
        tell_own_agent(flow, turn, &message);
    }
    if (input->plans) {
        plan_begin(flow);
    }
    if (!turn->is_outside) {
        head_start_begin(flow, &turn->loop.head_start, &turn->loop.briefing);
    }
}

/* The turn keeps its number and its terms, and has its whole budget again. */
static void retry(Flow *flow, TurnRun *turn, const AgentInput *input) {
    Turn *current = &flow->session->current;
    if (!text_equal(current->run, input->retries)) {
        flow_fail(flow, ERR_NOT_RETRYABLE, MOVED_ON_WORDS);
        return;
    }
    current->run = flow->run_id;
    current->retried = true;
    current->by = input->by;
    current->spent = (Budget){0};
    current->unpriced = false;
    current->failed_checks = 0;
    turn->task = work_asked(flow->arena, input);
    work_retry(flow, turn->task);
    flow_event(flow, "turn.retried",
               json_pack("{sI ss ss}", "turn", flow->session->turn, "retried_run_id",
                         input->retries, "by", input->by));
    if (current->handed_in) {
        keep_report(turn, work_reported(flow));
    } else {
        workspace_notify(flow, "Your work on the last request was cut short, and the user now asks "
                               "you to finish it. Go on from where you were.");
        start_agent(flow, turn, input);
    }
    start_stages(flow, turn);
}

/* The turn keeps its number, and its pull request comes to hold the other attempt alone. */
static void pick(Flow *flow, TurnRun *turn, const AgentInput *input) {
    Turn *current = &flow->session->current;
    if (!turn_has_attempt(current, input->picks)) {
        flow_fail(flow, ERR_NOT_PICKABLE, NOT_AN_ATTEMPT_WORDS);
        return;
    }
    *current = (Turn){.model = current->model,
                      .effort = current->effort,
                      .budget = current->budget,
                      .run = flow->run_id,
                      .previous = current->previous,
                      .retried = true,
                      .by = input->by,
                      .attempts = current->attempts,
                      .picked = current->picked};
    turn->task = work_in_turn(flow);
    turn->picked = (AdoptInput){input->picks, .by = input->by};
    start_stages(flow, turn);
}

static void start(Flow *flow, TurnRun *turn, const Input *input) {
    const AgentInput *message = input->value;
    bool answers = input->run != NULL;
    turn->joined = answers || (message->steers && admits(flow->session));
    if (turn->joined) {
        join(flow, message, answers ? message->answers : NULL);
    } else if (*message->picks) {
        pick(flow, turn, message);
    } else if (text_empty(message->retries)) {
        begin(flow, turn, message);
    } else {
        retry(flow, turn, message);
    }
}

/* Otherwise the next message would read as an addition to a request that still stands. */
static void note_stop(Flow *flow) {
    bool unfinished = text_equal(flow->session->current.open_run, flow->run_id);
    if (unfinished && flow->cancelled) {
        work_stop(flow);
        conversation_note(
            conversation_of_session(flow),
            "The user stopped you here. What they had asked for is withdrawn: do no more "
            "of it unless a later message asks you to. Whatever you had already changed "
            "is still there.");
    }
}

/* A turn that was cut short can be rewound to as well, but nobody waits for that. */
static void wind_up(Flow *flow, TurnRun *turn, const Input *input) {
    if (!turn->joined && !turn->is_outside) {
        loop_take(flow, &turn->loop, input);
        note_stop(flow);
        flow->session->current.open_run = "";
    }
    if (turn->number && workspace_exists(flow->session)) {
        flow_sequel(flow, &CHECKPOINT_WORKFLOW,
                    &(CheckpointInput){turn->number, flow->session->head});
    }
}

static void advance(Flow *flow, void *state, const Input *input) {
    TurnRun *turn = state;
    if (input->kind == INPUT_START) {
        start(flow, turn, input);
    } else if (input->kind == INPUT_LAST) {
        wind_up(flow, turn, input);
    } else if (loop_awaits(&turn->loop, input)) {
        loop_take(flow, &turn->loop, input);
    } else if (!deadline_passed(flow, input)) {
        stages_take(&TABLE, flow, turn, &turn->stage, input);
    }
}

static void advance_outside(Flow *flow, void *state, const Input *input) {
    TurnRun *turn = state;
    turn->is_outside = true;
    if (turn->outside.published.len) {
        keep_result(flow, turn,
                    wire_from_json(flow->arena, PUBLISH_WORKFLOW.result, turn->outside.published));
        turn->outside.published = S("");
    }
    advance(flow, turn, input);
}

static const char *callback_url(const void *input) {
    return ((const AgentInput *)input)->callback_url;
}

static Slice request(const void *input) {
    return ((const AgentInput *)input)->text;
}

static const char *answered_question(const void *input) {
    return ((const AgentInput *)input)->answers;
}

#define TURN_FIELDS                                                                               \
    FIELD("stage", TurnRun, stage), FIELD("task", TurnRun, task), FIELD("turn", TurnRun, number), \
        FIELD("failed_checks", TurnRun, failed_checks), PROOF_FIELDS(TurnRun),                    \
        FIELD("outcome", TurnRun, outcome), FIELD("began_ms", TurnRun, began_ms),                 \
        FIELD("conflicts", TurnRun, conflicts)

static const WireField OWN_FIELDS[] = {LOOP_FIELDS, TURN_FIELDS, FIELD("joined", TurnRun, joined)};
static const WireType OWN_STATE = WIRE_TYPE(TurnRun, OWN_FIELDS);

const Workflow AGENT_WORKFLOW = {
    .name = WORKFLOW_AGENT,
    .version = 9,
    .input = &WIRE_AGENT_INPUT,
    .state = &OWN_STATE,
    .lane = LANE_TURN,
    .steers = steers,
    .admits = admits,
    .advance = advance,
    .callback_url = callback_url,
    .request = request,
    .answers = answered_question,
};

static const WireField OUTSIDE_FIELDS[] = {
    TURN_FIELDS,
    FIELD("prompt", TurnRun, outside.prompt),
    FIELD("report", TurnRun, outside.report),
    FIELD("restarts", TurnRun, outside.restarts),
    FIELD("claims", TurnRun, outside.claims),
    FIELD("confirmed", TurnRun, outside.confirmed),
    FIELD("published", TurnRun, outside.published),
};
static const WireType OUTSIDE_STATE = WIRE_TYPE(TurnRun, OUTSIDE_FIELDS);

const Workflow OUTSIDE_WORKFLOW = {
    .name = WORKFLOW_OUTSIDE,
    .version = 3,
    .input = &WIRE_AGENT_INPUT,
    .state = &OUTSIDE_STATE,
    .lane = LANE_TURN,
    .advance = advance_outside,
};
