#include "services/scheduler/agent/tools/tool.h"

static const AgentTool *const AGENT_TOOLS[] = {&TODO_TOOL, &ASK_TOOL, &TASK_TOOL};

const AgentTool *agent_tool(const char *name) {
    for (size_t i = 0; i < COUNT_OF(AGENT_TOOLS); i++) {
        if (text_equal(AGENT_TOOLS[i]->name, name)) {
            return AGENT_TOOLS[i];
        }
    }
    return &SANDBOX_TOOL;
}
