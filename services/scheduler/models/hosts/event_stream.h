/* A parser for AWS's binary event stream, in which Bedrock wraps Anthropic's events. */
#pragma once

#include "common/http/sse.h"

/* Set `handler` and `arg`, and zero the rest. An exception arrives as an `error` event. */
typedef struct {
    SseHandler *handler;
    void *arg;
    Buf pending;
    bool begun;
} AwsEventParser;

void aws_event_parser_free(AwsEventParser *parser);
DEFINE_SCOPED(AwsEventParser, aws_event_parser_free)

/* This is an HttpSink, whose `parser` is an AwsEventParser. The bytes may be cut anywhere. */
bool aws_event_feed(void *parser, Slice bytes, Error *err);
