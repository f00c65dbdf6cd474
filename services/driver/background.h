/* Starting a background process. scripts/process.sh keeps all that is known of one. */
#pragma once

#include "services/driver/visit.h"

#define PROCESSES_PATH "/tmp/outboard-processes" /* as in the script */

/* The visit's command with effects. If the sandbox refuses, it fails with `refusal_code`. */
bool background_start_in(Visit *visit, const char *line, const char *refusal_code, SpawnResult *out,
                         Error *err);

/* The handler of JOB_SANDBOX_SPAWN. */
bool background_spawn(Job *job, const void *request, void *result, Error *err);
