/* Gives an agent its repositories' memories. The tool `remember`, which proposes one, is here too.
 */
#pragma once

#include "services/scheduler/agent/context/conversation.h"

/* Whether the session has a repository that it may propose a note on. */
bool memory_takes_proposals(const Flow *flow);
/* Returns whether it has issued a JOB_MEMORY_RECALL, whose outcome the next function takes. */
bool memory_recall_ask(Conversation conversation);
void memory_recall_take(Conversation conversation, const Input *input);
