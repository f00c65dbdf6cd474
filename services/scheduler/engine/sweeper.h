/*
 * Finds, in Postgres, what Redis should have delivered and has not: timers and retries that are
 * due, inputs whose wake-up was lost, jobs that nobody holds and cancellations still unconfirmed.
 * It writes nothing itself. It tells the inbox, so any number of sweepers may run.
 */
#pragma once

#include "common/pg/pool.h"
#include "common/queue/queue.h"
#include "services/scheduler/engine/catalog.h"

/* How long a step waits for the one worker that can do it, once that worker's lease has ended. */
#define OWNER_GRACE_MS (2 * MINUTE_MS)
#define ERR_WORKER_GONE "worker_gone"

typedef struct Sweeper Sweeper;

Sweeper *sweeper_start(PgPool *database, Queue *queue, const Catalog *catalog);
void sweeper_stop(Sweeper *sweeper);
/* Has it sweep at that time, if it would not anyway. */
void sweeper_expect(Sweeper *sweeper, int64_t due_ms);
