/*
 * What watchers of a session are told through Redis as it happens. None of it is relied on: a
 * durable event that goes missing is read from Postgres, and a delta is superseded by one.
 */
#pragma once

#include "common/base/json.h"
#include "common/queue/job.h"

#define LIVE_CHANNEL_PREFIX "outboard:live:"

typedef struct {
    int64_t seq; /* It is 0 for a delta, which is never stored. */
    const char *type;
    Slice json;
} LiveEvent;
typedef ARRAY(LiveEvent) LiveEvents;

typedef struct {
    LiveEvents events;
    bool run_ended; /* A run has ended, or has begun to wait for a person. */
} LiveUpdate;
extern const WireType WIRE_LIVE_UPDATE;

/* An event as it is served: {seq, type, at, run_id, data}. Steals `data`. */
LiveEvent live_event(Arena *arena, int64_t seq, const char *type, int64_t at_ms, const char *run,
                     json_t *data);
void live_publish(Redis *redis, const char *session, const LiveUpdate *update);
/* Publishes progress of a job, adding its step and attempt to `data`, which it steals. */
void live_delta(Redis *redis, const Envelope *job, const char *type, json_t *data);
