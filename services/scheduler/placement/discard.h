/* Has drivers delete the snapshots that their provider keeps, once no row refers to them. */
#pragma once

#include "services/scheduler/engine/engine.h"

/* A fiber's main function, of an EngineSpec. */
void keep_discarding(void *spec);
/* Takes the body of a KIND_DISCARDED. */
bool discard_confirm(const EngineSpec *spec, Slice body, Error *err);
