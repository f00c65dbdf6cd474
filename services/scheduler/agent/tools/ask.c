#include "common/base/utf8.h"
#include "services/scheduler/agent/tools/tool.h"

#define QUESTION_MAX_BYTES (8 * KIB)
#define OPTIONS_MAX 10
#define OPTION_MAX_BYTES 300

static bool start(const ToolUse *use, Error *err) {
    Slice question = json_slice_at(use->arguments, "question");
    const json_t *given = json_at(use->arguments, "options");
    if (use->flow->session->current.unattended) {
        return fail(err, ERR_INVALID,
                    "nobody is there to answer; make the most sensible choice, and say in your "
                    "report what you assumed");
    }
    if (question.len > QUESTION_MAX_BYTES || json_array_size(given) > OPTIONS_MAX) {
        return fail(err, ERR_INVALID, "ask in at most %ld bytes, with at most %d options",
                    QUESTION_MAX_BYTES, OPTIONS_MAX);
    }
    json_t *options = json_array();
    for (size_t i = 0; i < json_array_size(given); i++) {
        Slice option = utf8_head(json_slice_at(json_array_get(given, i), ""), OPTION_MAX_BYTES);
        if (option.len) {
            json_array_append_new(options, json_text(option));
        }
    }
    use->call->number = flow_ask(use->flow, "question",
                                 json_pack("{ss so so}", "call_id", use->call->block.call_id,
                                           "question", json_text(question), "options", options));
    return true;
}

static void take(Flow *flow, AgentCall *call, const Input *input) {
    call_finish(flow, call, (ToolResult){((const Answer *)input->value)->text});
}

const AgentTool agent_tool_ask_user = {.start = start, take, INPUT_ANSWER};
