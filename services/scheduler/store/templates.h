/* Choosing what a new sandbox starts from. */
#pragma once

#include "common/queue/worker.h"

/* The handler of JOB_TEMPLATE_FIND, whose `service` is a PgPool. */
bool template_find(Job *job, const void *request, void *result, Error *err);
