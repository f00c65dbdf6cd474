/* HTTP on a socket of one's own, for what libcurl cannot do: upgrades, and relaying as it comes. */
#pragma once

#include "common/http/parser.h"
#include "common/io/net.h"

#include <stdbool.h>

/* These hosts bypass a proxy when no_proxy is not set. */
#define NEVER_PROXIED "localhost,127.0.0.1,::1"

typedef struct {
    bool tls;
    Address address;
    const char *authority; /* This goes in a Host header. */
    const char *target;    /* This is the path and the query. */
} UrlParts;

/* An http or https URL. */
bool url_parse(const char *url, Arena *arena, UrlParts *out, Error *err);
/* `url` without a user name and password, for messages. */
const char *url_without_login(const char *url, Arena *arena);
/* Steals `plain`, which may be NULL, and starts TLS on it if the URL calls for that. */
Socket *url_secure(const UrlParts *url, Socket *plain, Deadline deadline, Error *err);
/* Connects directly, whatever proxy is configured. */
Socket *url_connect(const UrlParts *url, Deadline deadline, Error *err);

/* A reply as it arrives. Set the first two, which are borrowed, and zero the rest. */
typedef struct {
    Socket *socket;
    Buf *input; /* After a 101, it holds what follows the reply. */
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

/*
 * The servers that have answered this process. A server that has answered and is now silent is
 * probably restarting, while one that has never answered probably has a mistake in its URL.
 */

/* Only the scheme, host and port of `url` matter. */
void origin_note_answer(const char *url);
bool origin_has_answered(const char *url);
