/* Tells a URL how a run has ended, as a Standard Webhook. */
#pragma once

#include "services/scheduler/outbound/outbound.h"

/* Handles JOB_CALLBACK. */
bool callback_send(Job *job, const void *request, void *result, Error *err);
