/* The worker's side of a model call. */
#pragma once

#include "common/http/client.h"
#include "common/queue/worker.h"
#include "services/scheduler/models/discovery.h"
#include "services/scheduler/models/hosts/host.h"
#include "services/scheduler/models/transcripts.h"
#include "services/shared/service.h"

/* The `service` of a model job. */
typedef struct {
    const Settings *settings;
    Keys keys;
    PgPool *database;
    Queue *queue;
    HttpClient *http;
    TranscriptCache transcripts;
    const BlobStore *blobs; /* NULL if there is none */
    Discoveries discoveries;
    CredentialCache credentials;
} ModelCaller;

/* Call it once its worker has stopped. */
void model_caller_close(ModelCaller *caller);

/* The handlers of JOB_MODEL_CALL and JOB_MODEL_REFRESH. The engine does the waiting and retrying.
 */
bool model_call(Job *job, const void *request, void *result, Error *err);
bool model_refresh(Job *job, const void *request, void *result, Error *err);

/* The parts of a call, for a job that makes one on its way. */
Keyring *model_job_keyring(const Job *job, Error *err);
/* The profile of the model that would be asked first. */
bool model_profile_for(Job *job, const ModelRequest *request, ModelProfile *out, Error *err);
bool model_ask(Job *job, const Keyring *keyring, const ModelRequest *request, ModelReply *result,
               Error *err);

/* Sends a few words to the default model, and to the first listed one of each endpoint. */
void model_check(Settings *settings, CheckReport *report);
/* The same for the default alone, in answer to QUERY_MODEL_CHECK. `service` is a ModelCaller. */
bool model_check_answer(void *service, const void *request, Arena *arena, void *result, Error *err);
