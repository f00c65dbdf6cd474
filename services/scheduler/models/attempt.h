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
} ModelJob;

typedef struct {
    const Model *model;
    const char *effort;
    Omissions omissions;
    /* These are set by the attempt. */
    Contents contents;
    bool sent;
    bool reply_began; /* Watchers may have seen some of it. */
} ModelAttempt;

bool attempt_run(const ModelJob *model_job, ModelAttempt *attempt, ModelReply *out, Error *err);
/* Whether the model takes the same request with a few words in place of the conversation. */
bool attempt_probe(const ModelJob *model_job, const ModelAttempt *refused);
/* Plays SCRIPTED_MODEL. */
bool attempt_script(const ModelJob *model_job, ModelReply *out, Error *err);
