/* A conversation that a workflow adds to: the session's own, or a subagent's. */
#pragma once

#include "services/scheduler/flow/workflow.h"

typedef struct {
    Flow *flow;
    int64_t *head;
    Strings *standing; /* Each of these marks what has been said on one topic. */
    /* If this is set, messages go here and not into the conversation, to be said later. */
    Messages *held;
} Conversation;

Conversation conversation_of_session(Flow *flow);

/* One with a topic is left unsaid if the same already stands. Returns whether it was said. */
bool conversation_say(Conversation conversation, const Message *message);
/* Outboard's own words, in the user's role. */
void conversation_note(Conversation conversation, const char *text);
/* Whether anything stands on a topic. */
bool conversation_knows(Conversation conversation, const char *topic);
/* The topics that begin with `prefix` and on which anything stands, without that prefix. */
Strings conversation_topics(Conversation conversation, const char *prefix);
/* The built-in tools that its model has been offered. */
Strings conversation_tools(Conversation conversation);
void conversation_set_tools(Conversation conversation, Strings tools);
/* Goes on from a new root. */
void conversation_restart(Conversation conversation, Messages messages);
