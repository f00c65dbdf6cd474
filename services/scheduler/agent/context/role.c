#include "services/scheduler/agent/context/role.h"

#include "proto/api/tools.h"

static const AgentRole ROLES[] = {
    {"", "system_prompt.md", .writes = true},
    {AGENT_EXECUTOR, "executor_prompt.md", .writes = true, .depth = 1},
    {AGENT_EXPLORER, "explorer_prompt.md", .depth = 2, .light = true},
};

const AgentRole *agent_role(const char *name) {
    for (size_t i = 0; i < COUNT_OF(ROLES); i++) {
        if (slice_is_any_case(slice_of(name), ROLES[i].name)) {
            return &ROLES[i];
        }
    }
    return NULL;
}

const AgentRole *agent_role_stored(const char *name) {
    const AgentRole *role = agent_role(name);
    return role ? role : agent_role(AGENT_EXPLORER);
}

/* A subagent has nobody to put questions to, and its list of steps would replace its parent's. */
Strings agent_role_tools(const AgentRole *role, Arena *arena) {
    Strings names = {0};
    for (const ToolSpec *tool = TOOLS; role->depth > 0 && tool < TOOLS + TOOL_COUNT; tool++) {
        if (tool->outside
                ? role->writes && strings_have(STRINGS("task", "request_network"), tool->name)
                : role->writes || !tool->writes) {
            strings_add(arena, &names, tool->name);
        }
    }
    return names;
}
