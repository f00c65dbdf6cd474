/* One task, given to one model in a session of its own, through the public API. */
#pragma once

#include "services/cli/client.h"
#include "services/cli/eval/task.h"

typedef struct {
    const EvalTask *task;
    const char *model; /* NULL means the default. */
    /* The rest is filled in. Strings live in the client's arena. */
    const char *session;
    bool passed;
    const char *failure; /* It says why the trial did not pass. */
    int64_t steps;
    int64_t tokens;
    double cost_usd; /* It is NAN if it is not known. */
    int64_t took_ms; /* This times the agent's turn, from when its sandbox was ready. */
} Trial;

/* Fails if the trial says nothing of the model: the set-up failed, or the model was not reached. */
bool trial_run(Client *client, Trial *trial, Error *err);
