#include "services/scheduler/agent/tools/calls.h"

#include "common/base/map.h"
#include "proto/api/patch.h"
#include "services/scheduler/agent/tools/mcp.h"
#include "services/scheduler/agent/tools/permission.h"
#include "services/scheduler/flow/network.h"
#include "services/scheduler/flow/workspace.h"
#include "services/shared/mcp/tools.h"

#define APPROVAL "tool_approval"
#define ERR_DENIED "denied"

static const WireField FIELDS[] = {
    ARRAY_FIELD("waiting", CallQueue, waiting, WIRE_AGENT_CALL),
    FIELD("needs_sandbox", CallQueue, needs_sandbox),
    FIELD("switching", CallQueue, switching),
    FIELD("restarts", CallQueue, restarts),
    FIELD("hash", CallQueue, hash),
    FIELD("readers", CallQueue, mcp.readers),
    ARRAY_FIELD("mcp_servers", CallQueue, mcp.in_sandbox, WIRE_MCP_COMMAND),
};
const WireType WIRE_CALL_QUEUE = WIRE_TYPE(CallQueue, FIELDS);

bool calls_enqueue(Flow *flow, CallQueue *queue, const Message *message) {
    EACH (block, message->blocks) {
        if (text_equal(block->type, BLOCK_TOOL_CALL)) {
            AgentCall call = {*block};
            mcp_unwrap_call(&call.block, flow->arena);
            *ARRAY_PUSH(flow->arena, &queue->waiting) = call;
        }
    }
    return queue->waiting.count > 0;
}

static bool is_under_way(const AgentCall *call) {
    return !call->done && (call->number || !text_empty(call->child));
}

static void say_result(Conversation conversation, const AgentCall *call) {
    const ToolResult *result = &call->result;
    const char *id = call->block.call_id;
    Block blocks[] = {
        {BLOCK_TOOL_RESULT, result->output, id, .is_error = result->is_error},
        {BLOCK_PICTURE, .call_id = id, .media_type = result->image_type, result->image},
    };
    if (!text_empty(call->remark)) {
        SCOPED(Buf) text = {0};
        buf_add(&text, result->output);
        buf_printf(&text, "\n[A person approved this call, and said: %s]", call->remark);
        blocks[0].text = arena_copy(conversation.flow->arena, buf_slice(&text));
    }
    conversation_say(conversation,
                     &(Message){ROLE_USER, .blocks = {blocks, text_empty(result->image) ? 1 : 2}});
}

static void say_results(Conversation conversation, CallQueue *queue) {
    while (queue->waiting.count && queue->waiting.items[0].done) {
        AgentCall *call = &queue->waiting.items[0];
        say_result(conversation, call);
        EACH (part, SLICES(slice_of(call->block.tool), call->block.text, call->result.output,
                           slice_of(call->result.image))) {
            queue->hash = (int64_t)(((uint64_t)queue->hash * 31 + hash_bytes(*part)) >> 2 | 1);
        }
        ARRAY_REMOVE(&queue->waiting, call);
    }
}

/* A file may hold a mark as mere text, which the tools for files check for themselves. */
static bool check_marks(const ToolUse *use, const ToolSpec *tool, Error *err) {
    bool exempt = tool && (tool->outside ||
                           strings_have(STRINGS("write", "edit", PATCH_TOOL, "grep"), tool->name));
    const char *name =
        exempt ? NULL : keyring_added_mark(use->flow->keyring, use->call->block.text, S(""));
    return !name ||
           fail(err, ERR_INVALID,
                "not run, because " MARK_HEAD "%s] is only what you are shown in place of a "
                "secret's value. In a command, use $%s",
                name, name);
}

/* The kernel keeps a planner's commands from writing, and an MCP server is asked only to read. */
static bool check_plan(const ToolUse *use, const ToolSpec *tool, Error *err) {
    if (use->role != &PLANNER_ROLE || !tool || text_equal(tool->name, SHELL_TOOL)) {
        return true;
    }
    if (tool->writes || agent_tool(tool->name)->posts || text_equal(tool->name, "forge_stack")) {
        return fail(err, ERR_DENIED,
                    "not run, because nothing may change until your plan is approved. Reply with "
                    "the plan");
    }
    return true;
}

static bool check_permission(const ToolUse *use, ToolPermission permission, Error *err) {
    if (permission == PERMIT_DENY) {
        return fail(err, ERR_DENIED,
                    "not run, because the session's policy forbids it. Do not look for another way "
                    "to do the same; go on without it, or say what you need");
    }
    if (permission == PERMIT_ASK && *use->flow->session->side_of) {
        return fail(err, ERR_DENIED,
                    "not run, because it needs a person's approval, and nobody is there. Go on "
                    "without it, and say so");
    }
    return true;
}

static bool check_call(const ToolUse *use, json_t *arguments, ToolPermission *permission,
                       Error *err) {
    const Block *block = &use->call->block;
    const ToolSpec *tool = tool_find(
        agent_role_tools(use->role, use->flow->session, use->flow->arena), block->tool, err);
    if (!(tool || agent_tool(block->tool)->foreign) ||
        !(text_empty(block->fault) || fail(err, ERR_INVALID, "%s", block->fault)) ||
        (tool && !tool_check_arguments(tool, arguments, err)) || !check_marks(use, tool, err) ||
        !check_plan(use, tool, err)) {
        return false;
    }
    if (mcp_is_search(block->tool)) {
        return true;
    }
    *permission = permission_for_call(&use->flow->session->policy, block->tool, arguments);
    return check_permission(use, *permission, err);
}

/* Starts it if its turn has come, after `ahead` that only read. False if the next must wait. */
static bool try_call(Flow *flow, const CallQueue *queue, const AgentRole *role, AgentCall *call,
                     size_t ahead) {
    OWNED(json_t) arguments = call_arguments(call);
    ToolUse use = {flow, role, call, arguments, &queue->mcp};
    const AgentTool *tool = agent_tool(call->block.tool);
    ToolPermission permission = PERMIT_ALLOW;
    Error err;
    if (!check_call(&use, arguments, &permission, &err)) {
        call_fail(flow, call, err.message, error_is(&err, ERR_DENIED) ? ENDING_DENIED : NULL);
        return true;
    }
    /* A side session can post nothing anyway. */
    bool is_held = tool->posts && flow->session->policy.approve_push && !*flow->session->side_of;
    bool asks = (permission == PERMIT_ASK || is_held) && !call->approved;
    bool shares = !asks && tool->shares && tool->shares(&use);
    if (ahead >= (shares ? CALLS_AT_ONCE : 1)) {
        return false;
    }
    call_announce(flow, call);
    call->shares = shares;
    if (asks) {
        call->number = flow_ask_approval(flow, APPROVAL, call_json(call));
    } else if (tool->start(&use, &err)) {
        flow_label(flow, call->number,
                   tool_call_label(call->block.tool, use.arguments, flow->arena));
        flow_credit(flow, call->number, call->block.call_id);
    } else {
        call_fail(flow, call, err.message, NULL);
    }
    return shares || call->done;
}

/* Files that have been restored may be on another layer of their stack than the agent is. */
static bool start_owed_switch(Flow *flow, CallQueue *queue) {
    bool owed = false;
    EACH (checkout, flow->session->checkouts) {
        owed |= checkout->switch_owed;
    }
    queue->switching &= owed;
    if (!owed || queue->switching || queue->needs_sandbox || !queue->waiting.count) {
        return false;
    }
    EACH (call, queue->waiting) {
        if (is_under_way(call)) {
            return false;
        }
    }
    queue->switching = workspace_catch_up(flow, (SyncInput){0});
    return queue->switching;
}

bool calls_proceed(Conversation conversation, CallQueue *queue, const AgentRole *role) {
    Flow *flow = conversation.flow;
    queue->needs_sandbox |= queue->waiting.count && !workspace_obeys_policy(flow->session);
    queue->needs_sandbox |= queue->waiting.count && network_close(flow);
    if (start_owed_switch(flow, queue)) {
        return true;
    }
    size_t busy = 0;
    bool open = !queue->needs_sandbox;
    EACH (call, queue->waiting) {
        if (is_under_way(call)) {
            open &= call->shares;
        } else if (open && !call->done) {
            open = try_call(flow, queue, role, call, busy);
        }
        busy += is_under_way(call);
    }
    say_results(conversation, queue);
    if (queue->needs_sandbox && !busy) {
        queue->needs_sandbox = false;
        workspace_prepare(flow, S(""));
        return true;
    }
    return queue->waiting.count > 0;
}

static AgentCall *call_for(CallQueue *queue, const Input *input) {
    bool numbered = input->kind == INPUT_STEP || input->kind == INPUT_ANSWER;
    EACH (call, queue->waiting) {
        if (is_under_way(call) &&
            (numbered ? call->number == input->number
                      : input->kind == INPUT_CHILD && text_equal(call->child, input->run))) {
            return call;
        }
    }
    return NULL;
}

static void take_approval(Flow *flow, AgentCall *call, const Answer *answer) {
    call->approved = answer->approved;
    if (answer->approved) {
        call->remark = arena_text(flow->arena, answer->text);
        return;
    }
    call_fail(flow, call,
              arena_printf(flow->arena, "not run: a person rejected it%s%s",
                           answer->text.len ? ", and said: " : "", answer->text.data),
              ENDING_DENIED);
}

void calls_drop_unstarted(Flow *flow, CallQueue *queue, const char *why) {
    EACH (call, queue->waiting) {
        if (!call->done && !is_under_way(call)) {
            call_fail(flow, call, why, ENDING_CANCELLED);
        }
    }
}

/* The agent may well be able to mend what is in the way. */
static bool switch_has_failed(Flow *flow, const CallQueue *queue, const Input *input) {
    if (!queue->switching || flow->ending || input->kind != INPUT_CHILD || !input->failure ||
        !text_equal(input->name, CATCH_UP_WORKFLOW.name)) {
        return false;
    }
    workspace_notify(flow, arena_printf(flow->arena, "The checkout may be on the wrong branch: %s",
                                        input->failure->message));
    return true;
}

bool calls_take(Flow *flow, CallQueue *queue, const Input *input) {
    AgentCall *call = call_for(queue, input);
    if (!call) {
        return switch_has_failed(flow, queue, input);
    }
    const AgentTool *tool = agent_tool(call->block.tool);
    const char *code = input->failure ? input->failure->code : "";
    call->number = 0;
    call->child = "";
    queue->needs_sandbox |= input->kind == INPUT_ANSWER; /* It may have slept meanwhile. */
    if (workspace_had_stopped(flow, input, &queue->restarts)) {
        queue->needs_sandbox = true;
        return true;
    }
    queue->restarts = input->failure ? queue->restarts : 0;
    if (input->kind == INPUT_ANSWER && text_equal(input->name, APPROVAL)) {
        take_approval(flow, call, input->value);
    } else if (text_equal(code, ERR_CANCELLED)) {
        call_fail(flow, call, "the run was cancelled before this call finished", ENDING_CANCELLED);
    } else if (!tool->take || (tool->awaits && tool->awaits != input->kind)) {
        call_fail(flow, call, "the tool changed while it ran. The call may have had effects",
                  ERR_INTERRUPTED);
    } else {
        tool->take(flow, call, input);
    }
    if (text_equal(code, ERR_WORKER_GONE)) {
        /* They were meant for files that may now be lost. */
        calls_drop_unstarted(flow, queue, "not run, because the call before it was interrupted");
        queue->needs_sandbox = true;
    }
    return true;
}

void calls_abandon(Conversation conversation, CallQueue *queue) {
    EACH (call, queue->waiting) {
        call->number = 0; /* Its question has been withdrawn. */
    }
    calls_drop_unstarted(conversation.flow, queue, "not run, because the turn ended first");
    say_results(conversation, queue);
}

static const struct {
    const char *name;
    const AgentTool *tool;
} OWN_TOOLS[] = {
#define TOOL(name, ...) {#name, &agent_tool_##name},
#include "proto/api/agent_tools.def"
#undef TOOL
};

const AgentTool *agent_tool(const char *name) {
    for (size_t i = 0; i < COUNT_OF(OWN_TOOLS); i++) {
        if (text_equal(OWN_TOOLS[i].name, name)) {
            return OWN_TOOLS[i].tool;
        }
    }
    return slice_starts_with(slice_of(name), S(MCP_TOOL_PREFIX)) ? &MCP_TOOL : &SANDBOX_TOOL;
}
