#include "services/scheduler/agent/tools/tool.h"

#include "common/base/wildcard.h"

static const AgentTool *const AGENT_TOOLS[] = {&TODO_TOOL, &ASK_TOOL, &TASK_TOOL, &MCP_TOOL};

const AgentTool *agent_tool(const char *name) {
    for (size_t i = 0; i < COUNT_OF(AGENT_TOOLS); i++) {
        if (wildcard_matches(slice_of(AGENT_TOOLS[i]->name), slice_of(name))) {
            return AGENT_TOOLS[i];
        }
    }
    return &SANDBOX_TOOL;
}
