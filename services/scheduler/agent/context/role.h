/* The kinds of agent. */
#pragma once

#include "common/base/arena.h"

#define AGENT_EXPLORER "explorer"
#define AGENT_EXECUTOR "executor"

typedef struct {
    const char *name;  /* It is empty for the session's own agent. */
    const char *brief; /* This asset is its system prompt. */
    bool writes;
    /* It may start only those that are deeper, which bounds the depth. */
    int depth;
    bool light; /* The model's helper does its work. */
} AgentRole;

/* Returns NULL if there is none. */
const AgentRole *agent_role(const char *name);
/* Takes a name from a stored run. An unknown name gets the role that may do least. */
const AgentRole *agent_role_stored(const char *name);
/* The tools that it is offered, as tool_find takes them. */
Strings agent_role_tools(const AgentRole *role, Arena *arena);
