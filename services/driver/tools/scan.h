/* Finding a workspace's instructions and skills. What the sandbox says of them is not trusted. */
#pragma once

#include "proto/messages/skills.h"
#include "services/driver/sandboxes/step.h"

/* The handler of JOB_SANDBOX_SCAN. */
bool scan_run(Job *job, const void *request, void *result, Error *err);
