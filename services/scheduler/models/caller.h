/* The worker's side of a model call. */
#pragma once

#include "common/http/client.h"
#include "common/queue/worker.h"
#include "proto/service.h"
#include "services/scheduler/models/transcripts.h"
#include "services/scheduler/store/meter.h"

/* The `service` of a model job. */
typedef struct {
    const Settings *settings;
    Keys keys;
    PgPool *database;
    Queue *queue;
    HttpClient *http;
    TranscriptCache transcripts;
    const BlobStore *blobs; /* NULL if there is none */
    Meter meter;
} ModelCaller;

/* Call it once its worker has stopped. */
void model_caller_close(ModelCaller *caller);

/* The handler of JOB_MODEL_CALL. One attempt: the engine does the retrying. */
bool model_call(Job *job, const void *request, void *result, Error *err);

/* Its two halves, for a job that calls a model on its way. */
Keyring *model_job_keyring(const Job *job, Error *err);
bool model_ask(Job *job, const Keyring *keyring, const ModelRequest *request, ModelReply *result,
               Error *err);

/* Asks the providers of the default and the listed models for their lists, which is free. */
void model_check(Settings *settings, CheckReport *report);
/* The same for the default alone, in answer to QUERY_MODEL_CHECK. `service` is a ModelCaller. */
bool model_check_answer(void *service, const void *request, Arena *arena, void *result, Error *err);
