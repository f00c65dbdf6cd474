/* One request to one model on a job's behalf: written, shown to watchers, and put on the bill. */
#pragma once

#include "services/scheduler/models/caller.h"
#include "services/scheduler/store/payer.h"

/* What all the attempts at a ModelRequest have in common. */
typedef struct {
    Job *job;
    const Keyring *keyring;
    const ModelRequest *request;
    Payer payer;
} Asking;

typedef struct {
    const Model *model;
    const char *effort;
    Omissions omissions;
    /* These are set by the attempt. */
    Contents contents;
    bool sent;
    bool reply_began; /* Watchers may have seen some of it. */
} Attempt;

bool attempt_run(const Asking *asking, Attempt *attempt, ModelReply *out, Error *err);
/* Whether the model takes the same request with a few words in place of the conversation. */
bool attempt_probe(const Asking *asking, const Attempt *refused);
/* Plays SCRIPTED_MODEL. */
bool attempt_script(const Asking *asking, ModelReply *out, Error *err);
