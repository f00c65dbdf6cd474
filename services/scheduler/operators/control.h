/* Audits and applies the commands that operators give in redis-cli, and keeps their board. */
#pragma once

#include "services/scheduler/engine/engine.h"

/* Adds its fibers to `fibers`. Borrows `spec`. */
void control_start(FiberGroup *fibers, EngineSpec *spec);
