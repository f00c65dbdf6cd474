/* The steps that say where a sandbox goes, and what it starts from. Schedulers work them. */
#pragma once

#include "common/queue/job.h"
#include "proto/session/templates.h"

#define PLACEMENT_STREAM "outboard:jobs:placement"

/* Waits until the session's reservation has been granted. */
extern const JobType JOB_SANDBOX_PLACE;
typedef struct {
    int64_t asked_ms; /* It is the same as in the reservation. */
} PlaceRequest;
typedef struct {
    const char *driver;
    const char *provider;
    bool templates_exist; /* If none does, there is no need to look for one. */
} PlaceResult;

extern const JobType JOB_TEMPLATE_FIND; /* Its result is a Template. */
typedef struct {
    const char *provider;
    const char *image; /* This is NAME or NAME@VERSION, or empty for the default. */
    const char *repo;  /* It is empty if a prebuild is not wanted. */
    const char *setup;
} FindRequest;
