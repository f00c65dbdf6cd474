/* The handler of JOB_OPENING_RECALL. Its service is the PgPool. */
#pragma once

#include "common/queue/worker.h"

bool opening_recall(Job *job, const void *request, void *result, Error *err);
