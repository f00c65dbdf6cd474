#include "services/scheduler/agent/role.h"

#define LIST(names) \
    { (names), COUNT_OF(names) }

static const char *EXPLORER_TOOLS[] = {"read", "grep", "glob", "web_fetch", "skill"};
static const char *EXECUTOR_TOOLS[] = {"bash", "read",      "write", "edit",    "grep",
                                       "glob", "web_fetch", "skill", "process", "task"};

static const AgentRole ROLES[] = {
    {"", "system_prompt.md", .writes = true},
    {AGENT_EXECUTOR, "executor_prompt.md", LIST(EXECUTOR_TOOLS), .writes = true, .depth = 1},
    {AGENT_EXPLORER, "explorer_prompt.md", LIST(EXPLORER_TOOLS), .depth = 2},
};

const AgentRole *agent_role(const char *name) {
    for (size_t i = 0; i < COUNT_OF(ROLES); i++) {
        if (slice_is_any_case(slice_of(name), ROLES[i].name)) {
            return &ROLES[i];
        }
    }
    return NULL;
}
