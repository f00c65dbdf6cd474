/*
 * Sees the rows of `deletions` through: cancels the session's runs, has its sandbox stopped, and
 * then removes all of it in one statement, which also audits that. Each stage is taken from how
 * the session stands, so any number of schedulers may do this, and die at any point.
 */
#pragma once

#include "services/scheduler/engine/engine.h"

typedef struct {
    const EngineSpec *spec;
    int64_t retention_days; /* it dooms the sessions that are unused for this long; 0 for none */
} Deleter;

/* A fiber. Its argument is the Deleter. */
void deletions_keep(void *arg);
