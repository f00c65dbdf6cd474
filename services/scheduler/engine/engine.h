/*
 * The loop that advances workflows: it reads the inbox, makes one transition for each session
 * named there, commits them all in one statement, and only then sends jobs and acknowledges.
 * What arrives during a commit shares the next one.
 */
#pragma once

#include "common/pg/pool.h"
#include "common/queue/queue.h"
#include "proto/session/chain.h"
#include "services/scheduler/engine/keyrings.h"

typedef struct {
    PgPool *database; /* for engine_start, one that is unused so far */
    Queue *queue;
    const char *name; /* of a worker in this process, whose lease covers the engine too */
    const Catalog *catalog;
    ChainKey key;
    KeyringKeys keys;
    Policy policy;
    int64_t owner_grace_ms; /* how long a step waits for the one worker that can do it */
    Strings other_streams;  /* that schedulers read, for clearing up after dead ones */
} EngineSpec;

typedef struct Engine Engine;

/* Starts the sweeper too. Borrows what `spec` points to. */
Engine *engine_start(const EngineSpec *spec);
void engine_stop(Engine *engine);
