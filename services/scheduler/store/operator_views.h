/* Keeps Redis showing what Postgres has for operators: the switches, the dead jobs, the runs. */
#pragma once

#include "common/pg/pool.h"
#include "common/queue/queue.h"

/* Call it every second, and after a change. Any number of schedulers may. */
bool operator_views_refresh(PgPool *database, Queue *queue, Error *err);
