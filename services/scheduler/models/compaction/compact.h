/* Compacting a conversation. Its old messages stay as they are stored. */
#pragma once

#include "services/scheduler/models/caller.h"

/* The handler of JOB_MODEL_COMPACT, whose `service` is a ModelCaller. */
bool model_compact(Job *job, const void *request, void *result, Error *err);
