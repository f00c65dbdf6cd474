/* Beginning a task, for a request or for whatever else stands for one. */
#pragma once

#include "proto/messages/tasks.h"
#include "proto/session/inputs.h"
#include "services/gateway/http/call.h"

/*
 * Reads `call->body` as the payload of that kind of task, checks that `call->caller` may do it, and
 * commits `run`, with a new session if it needs one. It does not use `call->http`. The same `run`
 * again is a repeat, which does nothing more. `asked` is as in AgentInput.
 */
bool task_start(Call *call, const char *kind, const Creation *run, Slice asked,
                const char **session);

/* Only checks, for a payload that is to be stored. So it refuses one that holds a secret. */
bool task_check(Call *call, const char *kind);

/* The session that a task makes for itself. */
Creation task_session(const Creation *run, Arena *arena);
