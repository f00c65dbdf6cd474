#include "common/base/clock.h"
#include "services/scheduler/agent/calls.h"
#include "services/scheduler/agent/prompts.h"
#include "services/scheduler/workflows/workflows.h"
#include "services/scheduler/workflows/workspace.h"

#define DEADLINE_MS (12 * HOUR_MS)
#define MODEL_CALLS_MAX 500
#define CUT_REPLIES_MAX 3
/* As much as a commit message and a pull request need. */
#define TASK_KEPT_BYTES KIB
#define REPORT_KEPT_BYTES (16 * KIB)

typedef struct {
    const char *task;
    int64_t model_calls;
    int64_t cut_replies;
    CallQueue calls;
    int64_t restarts;
    Slice text;   /* the model's last words, once it has stopped */
    int64_t turn; /* until a checkpoint has been tried for it */
} Agent;

static const WireField FIELDS[] = {
    FIELD(Agent, task),        FIELD(Agent, model_calls),
    FIELD(Agent, cut_replies), STRUCT_FIELD(Agent, calls, WIRE_CALL_QUEUE),
    FIELD(Agent, restarts),    FIELD(Agent, text),
    FIELD(Agent, turn),
};
static const WireType STATE = WIRE_TYPE(Agent, FIELDS);

static void say(Flow *flow, const char *role, Slice text) {
    Message message = message_of_text(flow->arena, role, text);
    flow_message(flow, &message);
}

static void begin(Flow *flow, Agent *agent, const AgentInput *input) {
    agent->task = excerpt(flow->arena, input->text, TASK_KEPT_BYTES);
    agent->turn = flow->session->turn = ++flow->session->turn_count;
    deadline_set(flow, DEADLINE_MS);
    workspace_prepare(flow, input->text);
    if (flow->session->head == 0) {
        say(flow, ROLE_SYSTEM, system_prompt(flow->arena, flow->session, flow->now_ms));
        if (flow->session->policy.read_only) {
            workspace_notify(flow, READ_ONLY_NOTICE);
        }
    }
    say(flow, ROLE_USER, input->text);
    flow_event(flow, "message.user",
               json_pack("{so sI so}", "text", json_text(input->text), "turn", agent->turn, "by",
                         json_text_or_null(input->by)));
}

static void proceed(Flow *flow, Agent *agent) {
    if (flow->ending || calls_start_next(flow, &agent->calls)) {
        return;
    }
    if (++agent->model_calls > MODEL_CALLS_MAX) {
        flow_fail(flow, "step_limit",
                  arena_printf(flow->arena,
                               "the model was called %d times without finishing; "
                               "send another message to let it go on",
                               MODEL_CALLS_MAX));
        return;
    }
    if (!text_empty(flow->session->notice)) {
        say(flow, ROLE_USER,
            slice_of(
                arena_printf(flow->arena, "[Notice from Outboard] %s", flow->session->notice)));
        flow->session->notice = "";
    }
    ModelRequest request = {.model = flow->session->model, .head = flow->session->head};
    flow_step(flow, &JOB_MODEL_CALL, &request, (StepOptions){0});
}

static void finish(Flow *flow, const Agent *agent) {
    const SessionState *session = flow->session;
    JsonMember result[] = {
        {"text", json_text(agent->text)},
        {"pull_requests", session_pull_requests(session)},
        {"branch", json_string(session->branch)},
        {"pushed_commit", json_text_or_null(session_root(session)->pushed_commit)},
    };
    flow_succeed(flow, JSON_FROM(result));
}

static void save_turn(Flow *flow, const Agent *agent) {
    flow_child(flow, &CHECKPOINT_WORKFLOW, &(CheckpointInput){agent->turn, flow->session->head});
}

static void record_reply(Flow *flow, int64_t step, const ModelReply *reply, Slice text) {
    const Usage *usage = &reply->usage;
    Slice reasoning = message_text(flow->arena, &reply->message, BLOCK_REASONING);
    JsonMember tokens[] = {
        {"input_tokens", json_integer(usage->input_tokens)},
        {"output_tokens", json_integer(usage->output_tokens)},
        {"cache_read_tokens", json_integer(usage->cache_read_tokens)},
        {"cache_write_tokens", json_integer(usage->cache_write_tokens)},
    };
    JsonMember event[] = {
        {"step", json_integer(step)},       {"model", json_string(reply->model)},
        {"text", json_text(text)},          {"reasoning", json_text(reasoning)},
        {"stop", json_string(reply->stop)}, {"usage", JSON_FROM(tokens)},
    };
    flow_message(flow, &reply->message);
    flow_event(flow, "message.assistant", JSON_FROM(event));
}

static void take_reply(Flow *flow, Agent *agent, int64_t step, const ModelReply *reply) {
    Slice text = message_text(flow->arena, &reply->message, BLOCK_TEXT);
    record_reply(flow, step, reply, text);
    bool has_calls = calls_enqueue(flow, &agent->calls, &reply->message);
    bool cut = text_equal(reply->stop, STOP_CUT);
    agent->cut_replies = cut ? agent->cut_replies + 1 : 0;
    if (text_equal(reply->stop, STOP_REFUSED)) {
        flow_fail(flow, "model_refused", "the model declined to go on; try rewording the request");
    } else if (agent->cut_replies > CUT_REPLIES_MAX) {
        flow_fail(flow, "model_output_limit",
                  "the model's replies keep being cut off at its output limit; ask for less at a "
                  "time, or raise OUTBOARD_MAX_OUTPUT_TOKENS");
    } else if (cut && !has_calls) {
        say(flow, ROLE_USER, S("Your reply was cut off at the output limit. Go on from there."));
    } else if (!has_calls && !text_equal(reply->stop, STOP_PAUSED)) {
        agent->text = text;
        if (*session_root(flow->session)->repo) {
            PublishInput input = {agent->task, excerpt(flow->arena, text, REPORT_KEPT_BYTES)};
            flow_child(flow, &PUBLISH_WORKFLOW, &input);
        } else {
            save_turn(flow, agent);
        }
        return;
    }
    proceed(flow, agent);
}

static void published(Flow *flow, const Agent *agent, const Input *input) {
    /* Where nothing was to be published, the agent's work stands even without a patch. */
    if (!text_equal(flow->session->publish, PUBLISH_NONE)) {
        flow_pass_failure(flow, input);
    }
    if (flow->ending) {
        finish(flow, agent);
    } else {
        save_turn(flow, agent);
    }
}

/* A turn that was cut short can be rewound to as well, but nobody waits for that. */
static void wind_up(Flow *flow, Agent *agent) {
    calls_abandon(flow, &agent->calls);
    if (agent->turn && workspace_exists(flow->session)) {
        flow_sequel(flow, &CHECKPOINT_WORKFLOW,
                    &(CheckpointInput){agent->turn, flow->session->head});
    }
}

static void take_tool_outcome(Flow *flow, Agent *agent, const Input *input) {
    calls_take_outcome(flow, &agent->calls, input);
    agent->restarts = 0;
    if (input->failure && text_equal(input->failure->code, ERR_WORKER_GONE)) {
        workspace_prepare(flow, S(""));
    } else {
        proceed(flow, agent);
    }
}

static void advance(Flow *flow, void *state, const Input *input) {
    Agent *agent = state;
    if (deadline_passed(flow, input) || workspace_recover(flow, input, &agent->restarts)) {
        return;
    }
    if (input->kind == INPUT_START) {
        begin(flow, agent, input->value);
    } else if (input->kind == INPUT_LAST) {
        wind_up(flow, agent);
    } else if (input->kind == INPUT_ANSWER) {
        calls_take_answer(flow, &agent->calls, input->value);
        workspace_prepare(flow, S(""));
    } else if (text_equal(input->name, PUBLISH_WORKFLOW.name)) {
        published(flow, agent, input);
    } else if (text_equal(input->name, CHECKPOINT_WORKFLOW.name)) {
        agent->turn = flow->ending && input->failure ? agent->turn : 0;
        finish(flow, agent); /* its work stands even if it could not be saved */
    } else if (input->job == &JOB_SANDBOX_TOOL) {
        take_tool_outcome(flow, agent, input);
    } else if (flow_pass_failure(flow, input)) {
        return;
    } else if (input->job == &JOB_MODEL_CALL) {
        take_reply(flow, agent, input->number, input->value);
    } else if (input->kind == INPUT_CHILD) {
        proceed(flow, agent);
    }
}

const Workflow AGENT_WORKFLOW = {
    .name = WORKFLOW_AGENT,
    .version = 3,
    .input = &WIRE_AGENT_INPUT,
    .state = &STATE,
    .lane = LANE_TURN,
    .advance = advance,
};
