/*
 * The tool calls of a model's reply. Neighbours that only read run side by side, and any other runs
 * alone. Whatever becomes of a call, it gets a result in the conversation, in the order of the
 * calls, since providers refuse a history with one unanswered.
 */
#pragma once

#include "services/scheduler/agent/context/conversation.h"
#include "services/scheduler/agent/tools/tool.h"

#define CALLS_AT_ONCE 8

typedef struct {
    ARRAY(AgentCall) waiting; /* The results of these have yet to be added to the conversation. */
    bool needs_sandbox;       /* The sandbox must be prepared again before another call starts. */
    bool switching;           /* A switch of layer that was owed is being made, or has failed. */
    int64_t restarts;
    int64_t hash; /* This is a hash of the calls and results that have been added. */
    McpRoutes mcp;
} CallQueue;
extern const WireType WIRE_CALL_QUEUE;

/* Returns whether the message has any calls. */
bool calls_enqueue(Flow *flow, CallQueue *queue, const Message *message);
/*
 * Starts what it can, asks a person, or prepares the sandbox; and answers the calls that cannot run
 * or that the policy denies. False if none is left.
 */
bool calls_proceed(Conversation conversation, CallQueue *queue, const AgentRole *role);
/* Returns whether `input` was for one of them. May fail the run. */
bool calls_take(Flow *flow, CallQueue *queue, const Input *input);
/* Ends those that have not begun, with `why` as their error. */
void calls_drop_unstarted(Flow *flow, CallQueue *queue, const char *why);
/* Answers all that are left as not run. */
void calls_abandon(Conversation conversation, CallQueue *queue);
