/* Finds how the same user's last session of a kind began. */
#pragma once

#include "common/queue/job.h"
#include "proto/session/state.h"

/* It takes an Opening that has only its key. */
extern const JobType JOB_OPENING_RECALL;
typedef struct {
    Opening opening;
    Messages standing; /* These are the system's messages on topics. None means no such session. */
} RecalledOpening;
