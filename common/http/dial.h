/* HTTP on a socket of one's own, for what libcurl cannot do: upgrades, and relaying as it comes. */
#pragma once

#include "common/http/parser.h"
#include "common/io/net.h"

typedef struct {
    bool tls;
    Address address;
    const char *authority; /* for a Host header */
    const char *target;    /* the path and the query */
} UrlParts;

/* An http or https URL. */
bool url_parse(const char *url, Arena *arena, UrlParts *out, Error *err);
/* Directly, whatever proxy is configured. */
Socket *url_connect(const UrlParts *url, Deadline deadline, Error *err);

/* A reply as it arrives. Set the first two, which are borrowed, and zero the rest. */
typedef struct {
    Socket *socket;
    Buf *input; /* after a 101, what follows it */
    HttpMessage message;
    HttpParser *parser;
    Arena arena;
} HttpIncoming;

void http_incoming_free(HttpIncoming *reply);
DEFINE_SCOPED(HttpIncoming, http_incoming_free)

/* Skips interim replies. `to_head` says that the request's method was HEAD. */
bool http_incoming_head(HttpIncoming *reply, bool to_head, Deadline deadline, Error *err);
/* Replaces `message.body` with its next piece, which is empty only at HTTP_COMPLETE. */
bool http_incoming_body(HttpIncoming *reply, Deadline deadline, Error *err);
