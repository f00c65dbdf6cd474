/*
 * The workflow's half of a tool: what it does for a call, and what it makes of the outcome. Those
 * of proto/tool_table.c that have no row in tool.c run in the sandbox.
 */
#pragma once

#include "proto/tools.h"
#include "services/scheduler/agent/call.h"

typedef struct {
    Flow *flow;
    const AgentRole *role;
    AgentCall *call;
    const json_t *arguments; /* checked against the tool's parameters */
    Strings readers;         /* the foreign tools that only read */
} ToolUse;

typedef struct {
    const char *name; /* as in common/base/wildcard.h */
    /* Whether the call may run beside others that may. NULL for never. */
    bool (*shares)(const ToolUse *use);
    /* Finishes the call, or sets its `number` or `child`. A failure becomes its result. */
    bool (*start)(const ToolUse *use, Error *err);
    /* Finishes it, given the input that those led to. NULL if it needs none. */
    void (*take)(Flow *flow, AgentCall *call, const Input *input);
    bool foreign; /* it is not in that table, and whoever provides it checks its arguments */
} AgentTool;

extern const AgentTool SANDBOX_TOOL, TODO_TOOL, ASK_TOOL, TASK_TOOL, MCP_TOOL;

const AgentTool *agent_tool(const char *name);
