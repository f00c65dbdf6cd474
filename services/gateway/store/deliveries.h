/* The webhooks that are owed something. Any gateway may take one up, and more than once. */
#pragma once

#include "proto/messages/thread.h"
#include "services/gateway/store/rows.h"

/* A claim keeps other gateways off for this long. */
#define DELIVERY_CLAIM_MS (10 * SECOND_MS)

typedef struct {
    Slice occasion; /* It is a repeat if this has been stored before. */
    const char
        *given_id;     /* It is also one if the source has sent this id before. It may be NULL. */
    ThreadRef thread;  /* A thread's deliveries are worked one at a time, in order. */
    const char *batch; /* Those that have the same one are worked together. It may be NULL. */
    Slice body;
} NewDelivery;

/* `*fresh` is false for a repeat. */
bool delivery_insert(Db db, const NewDelivery *delivery, bool *fresh);

typedef struct {
    const char *id; /* It is NULL if none is due. */
    int64_t failures;
    Slices bodies; /* There is one for each delivery in its batch. */
} ClaimedDelivery;

bool delivery_claim(Db db, ClaimedDelivery *out);
/* `run` may be NULL. */
bool delivery_finish(Db db, const char *id, const char *outcome, const char *run);
/* Counts a failure, and has it tried again later. */
bool delivery_postpone(Db db, const ClaimedDelivery *delivery, int64_t wait_ms);
/* Forgets some of those that are too old for a source to send again. */
bool deliveries_prune(Db db);
