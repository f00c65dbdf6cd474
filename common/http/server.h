/*
 * An HTTP/1.1 server. Each connection has a fiber, on which the handler runs once a request's
 * head has arrived; so a handler can refuse a request before any of its body is read.
 */
#pragma once

#include "common/http/parser.h"
#include "common/io/socket.h"

#include <jansson.h>

#define HTTP_CONNECTIONS_MAX 8192
#define HTTP_IDLE_MS (65 * SECOND_MS) /* Proxies keep a connection for a minute. */
#define HTTP_HEAD_MS (10 * SECOND_MS)
#define HTTP_BODY_MS (30 * SECOND_MS)
#define HTTP_WRITE_MS (30 * SECOND_MS)

typedef struct HttpServer HttpServer;
typedef struct HttpConnection HttpConnection;

typedef struct {
    Arena arena; /* It lasts until the handler returns. */
    HttpMessage message;
    HttpConnection *connection;
    int status; /* It is set once the response has begun. */
} HttpRequest;

/* A handler must respond or detach. */
typedef void HttpHandler(HttpRequest *request, void *arg);

/* Takes ownership of `listen_fd`. */
HttpServer *http_server_start(int listen_fd, HttpHandler *handler, void *arg);
/* Takes a connection that has come some other way, and serves it on this fiber until it ends. */
void http_serve_socket(Socket *socket, HttpHandler *handler, void *arg);
/* Stops accepting, gives the requests under way `grace_ms`, cancels them and frees the server. */
void http_server_stop(HttpServer *server, int64_t grace_ms);

/* Reads the body into `request->message.body`. On failure it has responded. */
bool http_read_body(HttpRequest *request, size_t limit_bytes);
/*
 * Replaces `request->message.body` with its next piece, which is empty only at HTTP_COMPLETE.
 * It never responds, so another fiber may be doing that.
 */
bool http_read_piece(HttpRequest *request, Error *err);
/* The client's IP address. */
const char *http_client_host(HttpRequest *request);
/* The decoded value of a query parameter; `data` is NULL if there is none. */
Slice http_query(HttpRequest *request, const char *name);
bool http_accepts_html(const HttpRequest *request);
/* Whether the client has hung up, for a handler that waits long. */
bool http_client_left(const HttpRequest *request);

/*
 * `SCOPED(HttpHold) hold = http_hold(request);` marks a wait for something that every request
 * needs. While many are in one, connections are accepted slowly, so a crowd waits in the kernel's
 * backlog, where it costs nothing and no deadline runs.
 */
typedef struct {
    HttpServer *server;
} HttpHold;
HttpHold http_hold(const HttpRequest *request);
void http_unhold(HttpHold *hold);
DEFINE_SCOPED(HttpHold, http_unhold)

/* Adds a header to the coming response. `value` must be a single line. */
void http_set_header(HttpRequest *request, const char *name, const char *value);
void http_respond(HttpRequest *request, int status, const char *content_type, Slice body);
/* Steals the reference to `body`. */
void http_respond_json(HttpRequest *request, int status, json_t *body);
/* An RFC 9457 problem. `field` names the input at fault, and may be NULL. */
void http_respond_problem(HttpRequest *request, int status, const Error *problem,
                          const char *field);
/* Sends `size` bytes from a file. */
void http_respond_file(HttpRequest *request, const char *content_type, int fd, int64_t size);
/* Begins a 200 response that lasts until the connection closes, and hands the socket over. */
Socket *http_detach(HttpRequest *request, const char *content_type);
/* Switches protocols, and hands over the socket and what the client has sent since its request. */
Socket *http_upgrade(HttpRequest *request, const char *protocol, Buf *input);

#define HTTP_UNKNOWN_LENGTH (-1)

/* A response in pieces, with no header but those that were set and those that frame it. */
void http_begin(HttpRequest *request, int status, int64_t length);
/* Waits until the client has taken it. */
bool http_send(HttpRequest *request, Slice piece, Error *err);
/* Unless the body is `whole`, the connection is closed so that the client can tell. */
void http_end(HttpRequest *request, bool whole);
