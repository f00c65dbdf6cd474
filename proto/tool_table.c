#include "proto/tools.h"

#define WRITES true
#define READS false
#define REQUIRED true
#define OPTIONAL false
#define PATH_HELP "Relative to the workspace, or absolute."

const ToolSpec TOOLS[] = {
#define TOOL(name, writes, ...) {#name, writes, __VA_ARGS__},
#include "proto/sandbox_tools.def"
#undef TOOL
#define TOOL(name, ...) {#name, READS, __VA_ARGS__, .outside = true},
#include "proto/agent_tools.def"
#undef TOOL
};
const size_t TOOL_COUNT = COUNT_OF(TOOLS);
