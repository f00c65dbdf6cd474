/* One request to one model on a job's behalf: written, shown to watchers, and put on the bill. */
#pragma once

#include "common/http/client.h"
#include "common/queue/worker.h"
#include "services/scheduler/models/discovery.h"
#include "services/scheduler/models/hosts/host.h"
#include "services/scheduler/models/transcripts.h"
#include "services/scheduler/store/model_calls.h"
#include "services/shared/service.h"

/* The `service` of a model job. */
typedef struct {
    const Settings *settings;
    Keys keys;
    PgPool *database;
    Queue *queue;
    HttpClient *http;
    TranscriptCache transcripts;
    Lru keyrings;
    const BlobStore *blobs; /* It is NULL if there is none. */
    Discoveries discoveries;
    CredentialCache credentials;
} ModelCaller;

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
