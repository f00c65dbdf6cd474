/*
 * The loop that advances workflows: it reads the inbox, makes one transition for each session
 * named there, commits them all in one statement, and only then sends jobs and acknowledges.
 * What arrives during a commit shares the next one.
 */
#pragma once

#include "services/scheduler/engine/spec.h"

typedef struct Engine Engine;

/* Starts the sweeper too. Borrows what `spec` points to. */
Engine *engine_start(const EngineSpec *spec);
void engine_stop(Engine *engine);
