#include "services/scheduler/agent/tools/tool.h"

#include "services/shared/mcp/tools.h"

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
