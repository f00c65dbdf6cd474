#include "services/scheduler/agent/tools/mcp.h"

#include "proto/messages/scheduler_jobs.h"
#include "services/scheduler/flow/workspace.h"
#include "services/shared/mcp/tools.h"

#define CUT_NOTE "\n[the result was cut here]"

static bool may_only_read(const Flow *flow, const AgentRole *role) {
    return flow->session->policy.read_only || !role->writes;
}

static void offer(Conversation conversation, Slice tools) {
    Message message = message_of_text(conversation.flow->arena, ROLE_SYSTEM, tools);
    message.topic = TOPIC_TOOLS;
    if (tools.len || conversation_knows(conversation, TOPIC_TOOLS)) {
        conversation_say(conversation, &message);
    }
}

bool mcp_offer_ask(Conversation conversation, const AgentRole *role) {
    Flow *flow = conversation.flow;
    if (flow->has_mcp_servers) {
        flow_step(flow, &JOB_MCP_LIST, &(McpRequest){may_only_read(flow, role)}, (StepOptions){0});
    } else {
        offer(conversation, S(""));
    }
    return flow->has_mcp_servers;
}

static void log_omission(Flow *flow, McpOmission omission) {
    flow_event(flow, "mcp.skipped",
               json_pack("{so so ss}", "server", json_text_or_null(omission.server), "tool",
                         json_text_or_null(omission.tool), "reason", omission.reason));
}

Strings mcp_offer_take(Conversation conversation, const Input *input) {
    const McpOffer *listed = input->value;
    if (conversation.flow->ending) {
        return (Strings){0};
    }
    if (!listed) {
        log_omission(conversation.flow, (McpOmission){.reason = input->failure->message});
        return (Strings){0};
    }
    EACH (omission, listed->omissions) {
        log_omission(conversation.flow, *omission);
    }
    offer(conversation, listed->tools);
    return listed->readers;
}

static bool only_reads(const ToolUse *use) {
    return strings_have(use->readers, use->call->block.tool);
}

static bool start(const ToolUse *use, Error *err) {
    Flow *flow = use->flow;
    AgentCall *call = use->call;
    if (call_is_answered(call)) {
        /* The sandbox was not there to keep all of the answer. */
        call_finish(flow, call, call->result);
        return true;
    }
    McpRequest request = {may_only_read(flow, use->role), call->block.tool,
                          json_dump_in(flow->arena, use->arguments)};
    call->number = flow_step(flow, &JOB_MCP_CALL, &request, (StepOptions){0});
    return true;
}

/* Meanwhile the call holds as much as the model could be shown. */
static void keep_in_sandbox(Flow *flow, AgentCall *call, const ToolResult *result) {
    SCOPED(Buf) shown = {0};
    buf_add(&shown, utf8_head(result->output, TOOL_RESULT_MAX_BYTES - sizeof CUT_NOTE));
    buf_add_text(&shown, CUT_NOTE);
    call->result = *result;
    call->result.output = arena_copy(flow->arena, buf_slice(&shown));
    if (flow->ending) {
        call_finish(flow, call, call->result);
        return;
    }
    OWNED(json_t) arguments = json_pack("{so}", "text", json_text(result->output));
    ToolRequest request = {workspace_target(flow), call->block.call_id, OVERFLOW_TOOL,
                           json_dump_in(flow->arena, arguments)};
    call->number = workspace_step(flow, &JOB_SANDBOX_TOOL, &request, false);
}

static void take(Flow *flow, AgentCall *call, const Input *input) {
    const ToolResult *result = input->value;
    if (input->job == &JOB_SANDBOX_TOOL) {
        call->result.output = result && !result->is_error ? result->output : call->result.output;
        call_finish(flow, call, call->result);
    } else if (!result) {
        bool explained = text_equal(input->failure->code, ERR_INTERRUPTED);
        call_fail(flow, call,
                  arena_printf(flow->arena, "%s%s", input->failure->message,
                               explained ? "" : ". The call may have had effects"),
                  ERR_INTERRUPTED);
    } else if (result->output.len > TOOL_RESULT_MAX_BYTES) {
        keep_in_sandbox(flow, call, result);
    } else {
        call_finish(flow, call, *result);
    }
}

const AgentTool MCP_TOOL = {only_reads, start, take, INPUT_STEP, .foreign = true};
