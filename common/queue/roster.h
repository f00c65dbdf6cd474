/* Who is at work: each worker's lease, and what it says of itself. */
#pragma once

#include "common/base/json.h"
#include "common/queue/queue.h"

/* Renews a worker's lease. `*had_lapsed` means that it should claim its jobs again. */
bool roster_beat(Queue *queue, const char *worker, const json_t *about, bool *had_lapsed,
                 Error *err);
/* Ends a worker's lease at once. */
void roster_leave(Queue *queue, const char *worker);

/* An object with the `about` of each worker whose lease is running, by name. NULL on failure. */
json_t *roster_read(Queue *queue, Error *err);
