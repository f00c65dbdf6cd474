/* Reads one stream as a member of its consumer group, on a connection of its own. */
#pragma once

#include "common/queue/queue.h"

typedef struct Consumer Consumer;

/* Borrows its arguments. The stream and its group are made when they are missing. */
Consumer *consumer_open(Queue *queue, const char *stream, const char *name);
void consumer_close(Consumer *consumer);
DEFINE_OWNED(Consumer, consumer_close)

typedef ARRAY(Delivery) Deliveries;

/*
 * Waits for up to `max` entries, riding out Redis's absence; returns none only once cancelled.
 * They are valid until the next read. At first, and after any trouble, the entries that this name
 * was given and did not settle come again.
 */
Deliveries consumer_read(Consumer *consumer, size_t max);
/*
 * Settles all that the last read gave, when the next has its answer, or soon if none comes.
 * Redis then does that while the caller works, rather than ahead of the jobs that it has just sent.
 */
void consumer_settle(Consumer *consumer);
/* Has the unsettled entries come again. */
void consumer_rewind(Consumer *consumer);
