/* Finding a workspace's instructions and skills. What the sandbox says of them is not trusted. */
#pragma once

#include "proto/messages/scan.h"
#include "services/driver/visit.h"

/* The handler of JOB_SANDBOX_SCAN. */
bool survey_run(Job *job, const void *request, void *result, Error *err);

/* The workspace's, and then the operator's. No two have one name. */
bool survey_skills(Visit *visit, Skills *out, Error *err);
