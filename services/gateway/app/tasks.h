/* The tasks that programs and automations give Outboard. */
#pragma once

#include "proto/messages/tasks.h"
#include "services/gateway/app/sessions.h"

typedef struct {
    const char *kind;
    TaskInput input;
    const char *session;    /* If it is NULL, `options.name` may still find a session. */
    SessionOptions options; /* These are for the session that it makes if it has none. */
    bool sets_network;
} Task;

/*
 * Checks that the caller may do it, and stores `run`, with a new session if it needs one. The same
 * `run` again is a repeat, and does nothing more.
 */
bool task_start(Context *ctx, const Creation *run, Task *task, const char **session);
/* Only checks a task whose `payload` is to be stored, and so refuses one that holds a secret. */
bool task_check(Context *ctx, Task *task, Slice payload);
