/* Git inside the sandbox. The host never runs it there, and believes none of what it says. */
#pragma once

#include "services/driver/visit.h"

/* The handlers of JOB_SANDBOX_BRANCH, _CHECKOUT, _SYNC and _COMMIT. */
bool repository_branch(Job *job, const void *request, void *result, Error *err);
bool repository_checkout(Job *job, const void *request, void *result, Error *err);
bool repository_sync(Job *job, const void *request, void *result, Error *err);
bool repository_commit(Job *job, const void *request, void *result, Error *err);
