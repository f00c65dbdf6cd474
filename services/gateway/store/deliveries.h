/* The webhooks that are owed something. Any gateway may take one up, and more than once. */
#pragma once

#include "services/gateway/store/store.h"
#include "services/gateway/triggers/trigger.h"

/* How long a claim keeps other gateways off. */
#define DELIVERY_CLAIM_MS (10 * SECOND_MS)

/* `*fresh` is false for a repeat: of `occasion`, or of the forge's `delivery` if it has one. */
bool delivery_insert(PgPool *database, Slice occasion, const char *delivery, const Trigger *trigger,
                     bool *fresh, Error *err);

typedef struct {
    const char *id; /* NULL if none is due */
    int64_t failures;
    Trigger trigger; /* with the text of its whole batch */
} ForgeDelivery;

bool delivery_claim(PgPool *database, Arena *arena, ForgeDelivery *out, Error *err);
/* `run` may be NULL. */
bool delivery_finish(PgPool *database, const char *id, const char *outcome, const char *run,
                     Error *err);
/* Counts a failure, and has it tried again later. */
bool delivery_postpone(PgPool *database, const ForgeDelivery *delivery, int64_t wait_ms,
                       Error *err);
/* Forgets some of those that are too old for a forge to send again. */
bool deliveries_prune(PgPool *database, Error *err);
