/*
 * Finds, in Postgres, what Redis should have delivered and has not: timers and retries that are
 * due, inputs whose wake-up was lost, jobs that nobody holds and cancellations still unconfirmed.
 * It writes nothing itself. It tells the inbox, so any number of sweepers may run.
 */
#pragma once

#include "services/scheduler/engine/spec.h"

typedef struct Sweeper Sweeper;

/* Borrows `spec`. */
Sweeper *sweeper_start(const EngineSpec *spec);
void sweeper_stop(Sweeper *sweeper);
/* Has it sweep at that time, if it would not anyway. */
void sweeper_expect(Sweeper *sweeper, int64_t due_ms);
