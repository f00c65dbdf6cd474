/* The workflows and job types that an engine knows, by the names under which they are stored. */
#pragma once

#include "services/scheduler/engine/workflow.h"

typedef struct {
    const Workflow *const *workflows; /* ends in NULL, as does `jobs` */
    const JobType *const *jobs;
    const Workflow *callback; /* takes a Callback */
} Catalog;

/* NULL if unknown. */
const Workflow *catalog_workflow(const Catalog *catalog, const char *name);
const JobType *catalog_job(const Catalog *catalog, const char *kind);
