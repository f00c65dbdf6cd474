/*
 * A model that takes no time, on a thread of the benchmark: the stand-in of the system tests checks
 * each request, which would be most of what is measured. It speaks OpenAI's chat dialect.
 */
#pragma once

#include "tests/bench/figures.h"

#include <stdatomic.h>
#include <stdio.h>

#define INSTANT_CALLS_MAX 1000

/* The parts of a reply. */
#define HEAD \
    "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
#define DELTA(fields) "data: {\"choices\":[{\"index\":0,\"delta\":{" fields "}}]}\n\n"
#define ENDING(reason)                                                                  \
    "data: {\"choices\":[{\"index\":0,\"delta\":{},\"finish_reason\":\"" reason "\"}]," \
    "\"usage\":{\"prompt_tokens\":100,\"completion_tokens\":10}}\n\ndata: [DONE]\n\n"
#define CALL(command)                                                                        \
    DELTA("\"tool_calls\":[{\"index\":0,\"id\":\"call_%d\",\"function\":{\"name\":\"bash\"," \
          "\"arguments\":\"{\\\"command\\\":\\\"" command "\\\"}\"}}]")

typedef struct {
    /* Set this before a turn. The model runs `true` so often, and is then done. */
    atomic_int calls_left;
    /* From the end of each reply that ran a command until the next request had arrived. */
    double gaps_ms[INSTANT_CALLS_MAX];
    atomic_size_t gap_count;
    /* If set, this answers in place of all that, on the connection's own thread. */
    void (*reply)(int fd, Slice request);
    int listener;
    int64_t port;
} InstantModel;

/* Returns the variables that lead a stack to it. */
Strings instant_model_start(InstantModel *model);
