/*
 * Which of its role's tools a model is told of. One that cannot work is left out. Taking a tool
 * away would change the start of every later request, so until a conversation is compacted its
 * list only grows, and a call of a tool that has stopped working is refused with the reason.
 */
#pragma once

#include "services/scheduler/agent/context/briefing.h"
#include "services/scheduler/agent/context/prompts.h"

/* Notes them in the conversation. The list is never empty. */
Strings tools_offer(Conversation conversation, const AgentRole *role, const Briefing *briefing);
