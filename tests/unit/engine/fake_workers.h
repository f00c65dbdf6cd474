/* Workers for every job of the real workflows. Each result depends only on its step, not on when.
 */
#pragma once

#include "tests/unit/engine/workers.h"

#define FAKE_COMMIT "0123456789012345678901234567890123456789"

/*
 * The model first runs a command and starts two explorers, then runs another, and then stops. An
 * explorer searches once. Fails the test on a request that a real worker could not decode.
 */
Outcome fake_outcome(const World *world, const Envelope *job);
