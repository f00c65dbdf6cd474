/* What the model is told that its sandbox has. */
#pragma once

#include "services/scheduler/agent/context/conversation.h"

#define TOPIC_ENVIRONMENT "environment"

/* Says so, unless the conversation has been told the same already. */
void environment_tell(Conversation conversation, Strings excluded);
