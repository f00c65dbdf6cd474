/* In the JSON that these functions take, single quotes stand for double ones. */
#pragma once

#include "tests/system/support/api.h"

typedef struct {
    const char *run;
    const char *session;
} Task;

Task task_begin(const char *kind, const char *payload);
/* Begins one and waits for it to succeed. Returns its result, with `session_id` added. */
json_t *task_do(const char *kind, const char *payload);
/* Has the stand-in model run one command in the next turn, and stop. */
void agent_will_run(const char *command);
