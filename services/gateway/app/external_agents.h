/* The other makers' agents that a task can name. */
#pragma once

#include "services/gateway/http/call.h"

/* Checks the value of OUTBOARD_AGENTS. */
bool external_agents_check(const char *configured, Error *err);
/* The field `agent`, as a shell's line; empty for Outboard's own. */
bool call_outside_agent(Call *call, const char **command);
