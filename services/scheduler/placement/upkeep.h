/* Clears away what nothing needs any more: answers the drivers' inventory, and expires old rows. */
#pragma once

#include "services/scheduler/engine/engine.h"

/* Adds its fibers to `fibers`. Borrows `spec`. */
void upkeep_start(FiberGroup *fibers, EngineSpec *spec);
