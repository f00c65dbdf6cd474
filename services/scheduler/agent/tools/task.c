/* A subagent is a child run. One that may write works alone, as any write does. */
#include "common/base/utf8.h"
#include "services/scheduler/agent/tools/tool.h"
#include "services/scheduler/flow/workflows.h"

#define REPORT_CUT_NOTE "\n[the report was cut here]"

static const AgentRole *role_of(const ToolUse *use) {
    return agent_role(json_text_at(use->arguments, "agent"));
}

static bool only_reads(const ToolUse *use) {
    return role_of(use) && !role_of(use)->writes;
}

static bool start(const ToolUse *use, Error *err) {
    const AgentRole *role = role_of(use);
    if (!role || role->depth <= use->role->depth) {
        return fail(err, ERR_INVALID, "`agent` must be %s",
                    use->role->depth ? AGENT_EXPLORER : AGENT_EXPLORER " or " AGENT_EXECUTOR);
    }
    AgentCall *call = use->call;
    SubagentInput input = {role->name, json_slice_at(use->arguments, "prompt")};
    call->child = flow_child(use->flow, &SUBAGENT_WORKFLOW, &input);
    flow_event(use->flow, "subagent.started",
               json_pack("{ss ss ss}", "call_id", call->block.call_id, "agent", role->name,
                         "run_id", call->child));
    return true;
}

static void take(Flow *flow, AgentCall *call, const Input *input) {
    if (input->failure) {
        call_fail(flow, call,
                  arena_printf(flow->arena,
                               "the subagent did not finish (%s); any changes that it made remain",
                               input->failure->message),
                  NULL);
        return;
    }
    const SubagentResult *result = input->value;
    Slice report = slice_trim(result->report);
    SCOPED(Buf) text = {0};
    buf_add(&text, utf8_head(report, TOOL_RESULT_MAX_BYTES - sizeof REPORT_CUT_NOTE));
    buf_add_text(&text, text.len < report.len ? REPORT_CUT_NOTE : "");
    buf_add_text(&text, text.len ? "" : "The subagent finished without a report.");
    call_finish(flow, call, (ToolResult){arena_copy(flow->arena, buf_slice(&text))});
}

const AgentTool agent_tool_task = {only_reads, start, take, INPUT_CHILD};
