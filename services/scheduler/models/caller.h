/* The worker's side of a model call. */
#pragma once

#include "services/scheduler/models/attempt.h"

/* Call it once its worker has stopped. */
void model_caller_close(ModelCaller *caller);

/* The handlers of JOB_MODEL_CALL and JOB_MODEL_REFRESH. The engine waits and retries for them. */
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
/* Checks the default model alone, in answer to QUERY_MODEL_CHECK. `service` is a ModelCaller. */
bool model_check_answer(void *service, const void *request, Arena *arena, void *result, Error *err);
