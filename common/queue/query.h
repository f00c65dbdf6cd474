/*
 * Queries: what one process asks a worker while somebody waits. Unlike a job, a query belongs to no
 * run, is never stored and is not sent again; so it must change nothing that matters. It travels in
 * the signals of a worker that lists its kind in the roster, and the reply in those of the asker.
 */
#pragma once

#include "common/base/json.h"
#include "common/base/map.h"
#include "common/io/fiber.h"
#include "common/queue/queue.h"

#define QUERIES_AT_ONCE 64

typedef struct {
    const char *kind;
    const WireType *request;
    const WireType *result;
} QueryType;

typedef struct {
    const QueryType *type;
    /* `request` and the zeroed `result` are of the type's wire types. */
    bool (*answer)(void *service, const void *request, Arena *arena, void *result, Error *err);
} QueryHandler;

/* A worker's end of both directions. Set all up to `service`, and name it in the WorkerSpec. */
typedef struct {
    Queue *queue;
    const char *name; /* This is the worker's name. */
    const QueryHandler *handlers;
    size_t handler_count;
    void *service;
    int64_t since_ms; /* This tells the process from an earlier one of the same name. */
    FiberGroup answering;
    Map awaited; /* The key is the query's id. */
} Queries;

/* The name of a worker in `roster` that answers such queries, or NULL. It borrows from `roster`. */
const char *query_find_worker(json_t *roster, const QueryType *type);

/*
 * Asks some worker, and returns the result in `arena`, or NULL with that worker's error. If there
 * is none to ask, or it dies, this fails as ERR_UNAVAILABLE, and as ERR_TIMEOUT if no reply comes.
 */
const void *query_ask(Queries *queries, const QueryType *type, const void *request,
                      Deadline deadline, Arena *arena, Error *err);

/* These are for worker.c. The first is false for a signal that is neither a query nor a reply. */
bool queries_take(Queries *queries, const Envelope *signal);
void queries_describe(Queries *queries, json_t *about);
void queries_stop(Queries *queries);
