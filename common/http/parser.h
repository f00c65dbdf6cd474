/* One HTTP/1.1 request or reply, parsed by llhttp from bytes as they come. Does no I/O. */
#pragma once

#include "common/base/error.h"
#include "common/http/headers.h"

#define HTTP_HEAD_MAX_BYTES (32 * KIB)
#define HTTP_HEADERS_MAX 100

typedef enum {
    HTTP_IN_HEAD,
    HTTP_IN_BODY,
    HTTP_COMPLETE,
} HttpStage;

typedef struct {
    HttpStage stage;
    /* Set once the head has been read. */
    int status; /* Only a reply has this, and only a request has the next three. */
    const char *method;
    const char *path;  /* It is still percent-encoded. */
    const char *query; /* It lacks the "?". */
    HttpHeaders headers;
    uint64_t content_length; /* It is 0 if the body is chunked. */
    bool is_old;             /* The version is HTTP/1.0. */
    bool keep_alive;
    /* The body has no chunk framing. Set its limit before feeding it. */
    Buf body;
} HttpMessage;

typedef struct HttpParser HttpParser;

/* The parser fills in `message`, with strings in `arena`. The caller frees `message->body`. */
HttpParser *http_parser_new(HttpMessage *message, Arena *arena);
HttpParser *http_reply_parser_new(HttpMessage *message, Arena *arena);
void http_parser_free(HttpParser *parser);
DEFINE_OWNED(HttpParser, http_parser_free)

/* Consumes `input` up to the end of the current stage. Fails as ERR_INVALID or ERR_TOO_LARGE. */
bool http_parser_feed(HttpParser *parser, Buf *input, Error *err);
/* Says that the input has ended, and returns whether that completes the message. */
bool http_parser_finish(HttpParser *parser);
