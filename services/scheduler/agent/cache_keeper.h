/*
 * Keeps a provider's cache of a conversation alive while the model's calls run. Sending the last
 * request again just before the cache lapses costs a small part of what a miss would.
 */
#pragma once

#include "services/scheduler/flow/workflow.h"

typedef struct {
    const char *model; /* These three are of the request that was cached. */
    const char *effort;
    int64_t head;
    int64_t lasts_ms;
    int64_t lapses_ms;
    int64_t refreshes_left;
} CacheKeeper;
extern const WireType WIRE_CACHE_KEEPER;

/* Begins to keep what `reply` answered, which is the conversation up to `head`. */
void cache_keeper_start(Flow *flow, CacheKeeper *keeper, const ModelReply *reply, int64_t head);
/* The model is being asked again, or is done. */
void cache_keeper_stop(CacheKeeper *keeper);
/* Whether `input` is its timer, or the outcome of a refresh. */
bool cache_keeper_awaits(const Input *input);
/* Takes such an input. `request` is what the model would be sent next. */
void cache_keeper_take(Flow *flow, CacheKeeper *keeper, ModelRequest request, const Input *input);
