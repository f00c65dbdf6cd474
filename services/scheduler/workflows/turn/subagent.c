/* Its parent has prepared the sandbox, and its parent's deadline and budget bind it. */
#include "services/scheduler/agent/loop.h"
#include "services/scheduler/flow/workflows.h"

static const WireField INPUT_FIELDS[] = {
    FIELD("role", SubagentInput, role, .required = true),
    FIELD("prompt", SubagentInput, prompt),
};
static const WireType INPUT = WIRE_TYPE(SubagentInput, INPUT_FIELDS);

static const WireField FIELDS[] = {LOOP_FIELDS};
static const WireType STATE = WIRE_TYPE(Loop, FIELDS);

static const WireField RESULT_FIELDS[] = {FIELD("text", SubagentResult, report)};
static const WireType RESULT = WIRE_TYPE(SubagentResult, RESULT_FIELDS);

static void begin(Flow *flow, Loop *loop, const SubagentInput *input) {
    loop->role = input->role;
    loop->briefing.owed = true;
    Slice brief =
        system_prompt(flow->arena, agent_role_stored(loop->role), flow->session, flow->now_ms);
    Message messages[] = {
        message_of_text(flow->arena, ROLE_SYSTEM, brief),
        message_of_text(flow->arena, ROLE_USER, input->prompt),
    };
    conversation_restart(loop_conversation(flow, loop), (Messages){messages, COUNT_OF(messages)});
    loop_start(flow, loop);
}

static void advance(Flow *flow, void *state, const Input *input) {
    Loop *loop = state;
    if (input->kind == INPUT_START) {
        begin(flow, loop, input->value);
    } else if (loop_take(flow, loop, input)) {
        flow_succeed(flow, json_pack("{so}", "text", json_text(loop->text)));
    }
}

const Workflow SUBAGENT_WORKFLOW = {
    .name = "subagent",
    .version = 3,
    .input = &INPUT,
    .state = &STATE,
    .advance = advance,
    .result = &RESULT,
};
