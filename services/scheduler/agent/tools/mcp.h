/* Putting the MCP servers' tools on offer, which each turn and each subagent does once. */
#pragma once

#include "services/scheduler/agent/context/conversation.h"
#include "services/scheduler/agent/tools/tool.h"

/* Issues a JOB_MCP_LIST step, unless there is no server. Returns whether it has. */
bool mcp_offer_ask(Conversation conversation, const AgentRole *role);
/* Takes its outcome. Returns the names of the tools that only read. */
Strings mcp_offer_take(Conversation conversation, const Input *input);
