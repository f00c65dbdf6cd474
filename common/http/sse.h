/* A parser for server-sent events, fed with bytes cut anywhere. */
#pragma once

#include "common/base/buf.h"
#include "common/base/error.h"

#define SSE_EVENT_MAX_BYTES (32 * MIB)

/* Borrowed for the length of the call. */
typedef struct {
    Slice name;
    Slice data;
} SseEvent;

typedef bool SseHandler(void *arg, const SseEvent *event, Error *err);

/* Set `handler` and `arg`, and zero the rest. */
typedef struct {
    SseHandler *handler;
    void *arg;
    Buf line;
    Buf name;
    Buf data;
    bool after_cr;
    bool past_first_line;
} SseParser;

void sse_parser_free(SseParser *parser);
DEFINE_SCOPED(SseParser, sse_parser_free)

/* `parser` is an SseParser; the signature is that of an HttpSink. Stops at a handler's failure. */
bool sse_feed(void *parser, Slice bytes, Error *err);
