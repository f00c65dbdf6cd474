#include "services/scheduler/agent/calls.h"

#include "proto/tools.h"
#include "services/scheduler/agent/ruling.h"
#include "services/scheduler/workflows/workspace.h"

/* An event wraps the arguments in more levels, and must stay within what its readers parse. */
#define SHOWN_ARGUMENTS_MAX_DEPTH (JSON_MAX_DEPTH / 2)
#define ERR_DENIED "denied"

static const WireField FIELDS[] = {
    ARRAY_FIELD(CallQueue, waiting, WIRE_BLOCK),
    FIELD(CallQueue, announced),
    FIELD(CallQueue, approved),
};
const WireType WIRE_CALL_QUEUE = WIRE_TYPE(CallQueue, FIELDS);

bool calls_enqueue(Flow *flow, CallQueue *queue, const Message *message) {
    EACH (block, message->blocks) {
        if (text_equal(block->type, BLOCK_TOOL_CALL)) {
            Block call = *block;
            call.opaque = S("");
            *ARRAY_PUSH(flow->arena, &queue->waiting) = call;
        }
    }
    return queue->waiting.count > 0;
}

static json_t *arguments_of(const Block *call) {
    json_t *arguments = json_parse(call->text, IGNORE_ERROR);
    return arguments ? arguments : json_object();
}

static json_t *shown_arguments(const Block *call) {
    OWNED(json_t) arguments = arguments_of(call);
    return json_depth(arguments) <= SHOWN_ARGUMENTS_MAX_DEPTH
               ? STEAL(arguments)
               : json_pack("{so}", "json", json_text(call->text));
}

static json_t *shown_call(const Block *call) {
    return json_pack("{ss ss so}", "call_id", call->call_id, "tool", call->tool, "arguments",
                     shown_arguments(call));
}

static void announce(Flow *flow, CallQueue *queue) {
    if (!queue->announced) {
        flow_event(flow, "tool.started", shown_call(&queue->waiting.items[0]));
    }
    queue->announced = true;
}

static void answer(Flow *flow, CallQueue *queue, const ToolResult *result) {
    announce(flow, queue);
    Block *call = &queue->waiting.items[0];
    Block block = {BLOCK_TOOL_RESULT, result->output, call->call_id, .is_error = result->is_error};
    flow_message(flow, &(Message){ROLE_USER, .blocks = {&block, 1}});
    bool exited = text_equal(result->ending, ENDING_EXITED);
    JsonMember event[] = {
        {"call_id", json_string(call->call_id)},
        {"tool", json_string(call->tool)},
        {"output", json_text(result->output)},
        {"is_error", json_boolean(result->is_error)},
        {"ending", json_text_or_null(result->ending)},
        {"exit_code", exited ? json_integer(result->exit_code) : json_null()},
    };
    flow_event(flow, "tool.finished", JSON_FROM(event));
    ARRAY_REMOVE(&queue->waiting, call);
    queue->announced = queue->approved = false;
}

static void answer_error(Flow *flow, CallQueue *queue, const char *message, const char *ending) {
    Slice output = slice_of(arena_printf(flow->arena, "Error: %s", message));
    answer(flow, queue, &(ToolResult){output, .is_error = true, .ending = ending});
}

static bool start(Flow *flow, const CallQueue *queue, Error *err) {
    const Block *call = &queue->waiting.items[0];
    const ToolSpec *tool = tool_find(call->tool, err);
    if (!tool) {
        return false;
    }
    if (!text_empty(call->fault)) {
        return fail(err, ERR_INVALID, "%s", call->fault);
    }
    OWNED(json_t) arguments = arguments_of(call);
    if (!tool_check_arguments(tool, arguments, err)) {
        return false;
    }
    Slice script = json_is_string(json_at(arguments, "command"))
                       ? json_slice_at(arguments, "command")
                       : (Slice){0};
    Ruling ruling = ruling_on(&flow->session->policy, tool->name, script);
    if (ruling == RULING_DENY) {
        return fail(err, ERR_DENIED,
                    "not run, because the session's policy forbids it. Do not look for another "
                    "way to do the same; go on without it, or say what you need");
    }
    if (ruling == RULING_ASK && !queue->approved) {
        flow_ask_approval(flow, "tool_approval", shown_call(call));
    } else if (!workspace_obeys_policy(flow->session)) {
        workspace_prepare(flow, S(""));
    } else {
        ToolRequest request = {workspace_target(flow), call->call_id, tool->name,
                               json_dump_in(flow->arena, arguments)};
        workspace_step(flow, &JOB_SANDBOX_TOOL, &request, tool->writes);
    }
    return true;
}

bool calls_start_next(Flow *flow, CallQueue *queue) {
    while (queue->waiting.count) {
        announce(flow, queue);
        Error err;
        if (start(flow, queue, &err)) {
            return true;
        }
        answer_error(flow, queue, err.message, error_is(&err, ERR_DENIED) ? ENDING_DENIED : NULL);
    }
    return false;
}

void calls_take_answer(Flow *flow, CallQueue *queue, const Answer *reply) {
    const char *remark =
        reply->text.len ? arena_printf(flow->arena, ", and said: %s", reply->text.data) : "";
    queue->approved = reply->approved;
    if (!reply->approved) {
        answer_error(flow, queue,
                     arena_printf(flow->arena, "not run: a person rejected it%s", remark),
                     ENDING_DENIED);
    } else if (*remark) {
        workspace_notify(flow, arena_printf(flow->arena, "A person approved your call of %s%s",
                                            queue->waiting.items[0].tool, remark));
    }
}

void calls_take_outcome(Flow *flow, CallQueue *queue, const Input *input) {
    const Failure *failure = input->failure;
    if (!failure) {
        answer(flow, queue, input->value);
    } else if (text_equal(failure->code, ERR_CANCELLED)) {
        answer_error(flow, queue, "the run was cancelled before this call finished",
                     ENDING_CANCELLED);
    } else if (text_equal(failure->code, ERR_INTERRUPTED)) {
        answer_error(flow, queue, failure->message, ERR_INTERRUPTED);
    } else if (text_equal(failure->code, ERR_WORKER_GONE)) {
        answer_error(flow, queue,
                     "interrupted: the sandbox's host went away. The call may have had effects",
                     ERR_INTERRUPTED);
        calls_abandon(flow, queue); /* they were meant for files that may now be lost */
    } else if (text_equal(failure->code, ERR_SANDBOX_STOPPED)) {
        answer_error(flow, queue, "not run, because the sandbox had stopped", ENDING_CANCELLED);
        flow_pass_failure(flow, input);
    } else {
        /* The fault is Outboard's, and nothing that the model could try would mend it. */
        const char *told =
            arena_printf(flow->arena, "%s. The call may have had effects.", failure->message);
        answer_error(flow, queue, told, ERR_INTERRUPTED);
        flow_pass_failure(flow, input);
    }
}

void calls_abandon(Flow *flow, CallQueue *queue) {
    while (queue->waiting.count) {
        answer_error(flow, queue,
                     flow->ending ? "not run, because the turn ended first"
                                  : "not run, because the call before it was interrupted",
                     ENDING_CANCELLED);
    }
}
