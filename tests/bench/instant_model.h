/*
 * A model that takes no time, on a thread of the benchmark: the stand-in of the system tests checks
 * each request, which would be most of what is measured. It speaks OpenAI's chat dialect.
 */
#pragma once

#include "tests/bench/figures.h"

#include <stdio.h>

/* The parts of a reply. */
#define HEAD \
    "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
#define DELTA(fields) "data: {\"choices\":[{\"index\":0,\"delta\":{" fields "}}]}\n\n"
#define ENDING(reason)                                                                  \
    "data: {\"choices\":[{\"index\":0,\"delta\":{},\"finish_reason\":\"" reason "\"}]," \
    "\"usage\":{\"prompt_tokens\":100,\"completion_tokens\":10}}\n\ndata: [DONE]\n\n"
#define DONE DELTA("\"content\":\"Done\"") ENDING("stop")

typedef struct {
    /* This answers each request that offers tools, on the connection's own thread. */
    void (*reply)(int fd, Slice request);
    int listener;
    int64_t port;
} InstantModel;

/* Returns the variables that lead a stack to it. */
Strings instant_model_start(InstantModel *model);
/* Sends a whole reply. */
void instant_reply(int fd, const char *events);
/* Sends a reply that calls one tool. `arguments` is JSON text. */
void instant_call(int fd, const char *tool, const char *arguments);
/* Connects as a client would. */
int instant_model_dial(const InstantModel *model);
