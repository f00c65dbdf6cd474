/* The test in the place of the workers that a sandbox needs. */
#pragma once

#include "proto/messages/scheduler_jobs.h"
#include "services/scheduler/flow/workflows.h"
#include "services/scheduler/flow/workspace.h"
#include "tests/unit/engine/world.h"

/* The one job that the last transition sent, which must be of this type. */
Dispatch awaited(const World *world, const JobType *job);
const void *awaited_request(const World *world, const JobType *job);
const SessionState *session_of(const World *world);

void place_on(World *world, const char *driver);
/* Places it on "driver" first, if that is what is asked, and finds no start script after. */
void start_sandbox(World *world, int64_t incarnation);
void save_as(World *world, const char *reference);
