/* The step that waits until the session's berth has been granted. Schedulers work it. */
#pragma once

#include "common/queue/job.h"

#define PLACEMENT_STREAM "outboard:jobs:placement"

extern const JobType JOB_SANDBOX_PLACE;
typedef struct {
    int64_t asked_ms; /* as in the berth */
} PlaceRequest;
typedef struct {
    const char *driver;
} PlaceResult;
