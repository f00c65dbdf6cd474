#include "common/base/clock.h"
#include "proto/session/inputs.h"
#include "services/scheduler/agent/context/prompts.h"
#include "services/scheduler/agent/loop.h"
#include "services/scheduler/workflows/publish/work_log.h"
#include "services/scheduler/workflows/sandbox/network.h"
#include "services/scheduler/workflows/sandbox/workspace.h"
#include "services/scheduler/workflows/workflows.h"
#include "services/shared/picture.h"

/* As much as a commit message and a pull request need. */
#define REPORT_KEPT_BYTES (16 * KIB)
#define JOINED_MAX 8

typedef struct {
    Loop loop;
    const char *task;
    int64_t turn; /* until a checkpoint has been tried for it */
    bool joined;  /* another turn, which is all that it does */
    int64_t failed_checks;
    Slice check; /* its last result, as JSON */
    const char *outcome;
} Agent;

static const WireField FIELDS[] = {
    LOOP_FIELDS,
    FIELD("task", Agent, task),
    FIELD("turn", Agent, turn),
    FIELD("failed_checks", Agent, failed_checks),
    FIELD("check", Agent, check),
    FIELD("joined", Agent, joined),
    FIELD("outcome", Agent, outcome),
};
static const WireType STATE = WIRE_TYPE(Agent, FIELDS);

static bool joins(const SessionState *session, const void *input) {
    return ((const AgentInput *)input)->steers && !text_empty(session->current.open_run) &&
           session->current.joined.count < JOINED_MAX;
}

/* Logs it too. */
static Message user_message(Flow *flow, const AgentInput *input, const char *joined_run) {
    Message message = message_of_text(flow->arena, ROLE_USER, input->text);
    json_t *images = input->pictures.count ? json_array() : NULL;
    EACH (image, input->pictures) {
        json_array_append_new(images, picture_json(image->blob, image->media_type));
        *ARRAY_PUSH(flow->arena, &message.blocks) = *image;
    }
    flow_event(flow, "message.user",
               json_pack("{so sI so ss* so*}", "text", json_text(input->text), "turn",
                         flow->session->turn, "by", json_text_or_null(input->by), "joined_run_id",
                         joined_run, "images", images));
    return message;
}

static void join(Flow *flow, const AgentInput *input) {
    Turn *current = &flow->session->current;
    *ARRAY_PUSH(flow->arena, &current->joined) = user_message(flow, input, current->open_run);
    work_join(flow, work_asked(flow->arena, input));
    if (!text_empty(input->model) && !text_equal(input->model, turn_model(flow->session))) {
        flow_abandon_waits(flow, current->open_run, MODEL_STREAM);
    }
    current->model = text_empty(input->model) ? current->model : input->model;
    current->effort = text_empty(input->effort) ? current->effort : input->effort;
    flow_succeed(flow, json_pack("{ss}", "joined_run_id", current->open_run));
}

static void begin(Flow *flow, Agent *agent, const AgentInput *input) {
    SessionState *session = flow->session;
    agent->task = work_asked(flow->arena, input);
    agent->turn = session->turn = ++session->turn_count;
    work_begin(flow, agent->task);
    session->current = (Turn){.open_run = flow->run_id,
                              .model = input->model,
                              .effort = input->effort,
                              .budget = input->budget,
                              .unattended = input->unattended};
    deadline_set(flow, turn_budget(session).seconds * SECOND_MS);
    workspace_prepare(flow, input->text);
    if (session->head == 0) {
        Slice brief = system_prompt(flow->arena, agent_role(""), session, flow->now_ms);
        Message root = message_of_text(flow->arena, ROLE_SYSTEM, brief);
        thread_restart(thread_of_session(flow), (Messages){&root, 1});
        if (session->policy.read_only) {
            workspace_notify(flow, READ_ONLY_NOTICE);
        }
    }
    Message message = user_message(flow, input, NULL);
    thread_say(thread_of_session(flow), &message);
    agent->loop.briefing.owed = true;
    briefing_hear(&agent->loop.briefing, input->text, flow->arena);
    if (session->wants_title) {
        session->wants_title = false;
        flow_sequel(flow, &TITLE_WORKFLOW, &(TitleInput){agent->task});
    }
}

static void finish(Flow *flow, const Agent *agent) {
    const SessionState *session = flow->session;
    json_t *check = json_parse(agent->check, IGNORE_ERROR);
    JsonMember result[] = {
        {"text", json_text(agent->loop.text)},
        {"outcome", json_text_or_null(agent->outcome)},
        {"pull_requests", session_pull_requests(session)},
        {"branch", json_string(session->branch)},
        {"pushed_commit", json_text_or_null(session_root(session)->remote.pushed_commit)},
        {"check", check ? check : json_null()},
        {"spent", turn_spent_json(&session->current)},
    };
    flow_succeed(flow,
                 network_with_refused(flow, JSON_FROM(result), session->current.refused_hosts));
}

static void save_turn(Flow *flow, const Agent *agent) {
    flow_child(flow, &CHECKPOINT_WORKFLOW, &(CheckpointInput){agent->turn, flow->session->head});
}

static void hand_in(Flow *flow, const Agent *agent) {
    SessionState *session = flow->session;
    session->current.open_run = "";
    if (!session_has_repo(session)) {
        save_turn(flow, agent);
        return;
    }
    PublishInput input = {agent->task, excerpt(flow->arena, agent->loop.text, REPORT_KEPT_BYTES),
                          agent->failed_checks < session->check.retries};
    flow_child(flow, &PUBLISH_WORKFLOW, &input);
}

static void published(Flow *flow, Agent *agent, const Input *input) {
    OWNED(json_t) result = json_parse(input->result, IGNORE_ERROR);
    const json_t *check = json_at(result, "check");
    agent->check = json_is_object(check) ? json_dump_in(flow->arena, check) : S("");
    agent->outcome = arena_text(flow->arena, json_slice_at(result, "outcome"));
    /* Where nothing was to be published, work stands without a patch; but a task has no outcome. */
    if (!text_equal(flow->session->publish, PUBLISH_NONE) || flow->session->current.unattended) {
        flow_pass_failure(flow, input);
    }
    if (flow->ending) {
        finish(flow, agent);
    } else if (json_at(result, "sent_back")) {
        agent->failed_checks++;
        workspace_notify(flow, json_text_at(result, "sent_back"));
        loop_proceed(flow, &agent->loop);
    } else {
        save_turn(flow, agent);
    }
}

/* Otherwise the next message would read as an addition to a request that still stands. */
static void note_stop(Flow *flow) {
    bool unfinished = text_equal(flow->session->current.open_run, flow->run_id);
    if (unfinished && flow->cancelled) {
        work_stop(flow);
        thread_note(thread_of_session(flow),
                    "The user stopped you here. What they had asked for is withdrawn: do no more "
                    "of it unless a later message asks you to. Whatever you had already changed "
                    "is still there.");
    }
}

/* A turn that was cut short can be rewound to as well, but nobody waits for that. */
static void wind_up(Flow *flow, Agent *agent, const Input *input) {
    if (!agent->joined) {
        loop_take(flow, &agent->loop, input);
        note_stop(flow);
        flow->session->current.open_run = "";
    }
    if (agent->turn && workspace_exists(flow->session)) {
        flow_sequel(flow, &CHECKPOINT_WORKFLOW,
                    &(CheckpointInput){agent->turn, flow->session->head});
    }
}

static void advance(Flow *flow, void *state, const Input *input) {
    Agent *agent = state;
    if (deadline_passed(flow, input)) {
        return;
    }
    if (input->kind == INPUT_START && joins(flow->session, input->value)) {
        agent->joined = true;
        join(flow, input->value);
    } else if (input->kind == INPUT_START) {
        begin(flow, agent, input->value);
    } else if (input->kind == INPUT_LAST) {
        wind_up(flow, agent, input);
    } else if (text_equal(input->name, PUBLISH_WORKFLOW.name)) {
        published(flow, agent, input);
    } else if (text_equal(input->name, CHECKPOINT_WORKFLOW.name)) {
        agent->turn = flow->ending && input->failure ? agent->turn : 0;
        finish(flow, agent); /* its work stands even if it could not be saved */
    } else if (loop_take(flow, &agent->loop, input)) {
        hand_in(flow, agent);
    }
}

static const char *callback_url(const void *input) {
    return ((const AgentInput *)input)->callback_url;
}

static Slice request(const void *input) {
    return ((const AgentInput *)input)->text;
}

const Workflow AGENT_WORKFLOW = {
    .name = WORKFLOW_AGENT,
    .version = 6,
    .input = &WIRE_AGENT_INPUT,
    .state = &STATE,
    .lane = LANE_TURN,
    .joins = joins,
    .advance = advance,
    .callback_url = callback_url,
    .request = request,
};
