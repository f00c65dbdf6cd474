/* The handlers of JOB_MEMORY_PROPOSE and JOB_MEMORY_RECALL. Their service is the PgPool. */
#pragma once

#include "common/queue/worker.h"

bool memory_propose(Job *job, const void *request, void *result, Error *err);
bool memories_recall(Job *job, const void *request, void *result, Error *err);
