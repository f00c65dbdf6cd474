#include "common/http/connection.h"

#include "common/crypto/encoding.h"
#include "common/io/net.h"

#include <poll.h>
#include <sys/socket.h>

#define LINGER_MS (2 * SECOND_MS)
#define HOLDS_MAX 16
#define HELD_ACCEPT_EVERY_MS 20
#define CONTINUE "HTTP/1.1 100 Continue\r\n\r\n"

struct HttpServer {
    Socket *listener;
    HttpHandler *handler;
    void *arg;
    FiberGroup acceptor;
    FiberGroup fibers;
    List connections;
    size_t holds;
    Cond relieved;
};

/* Feeds the parser until it leaves the stage that it is in. On failure it has responded. */
static bool read_stage(HttpRequest *request, int64_t timeout_ms, int too_large_status) {
    HttpConnection *connection = request->connection;
    HttpStage stage = request->message.stage;
    Deadline deadline = deadline_in(timeout_ms);
    Error err;
    while (http_parser_feed(connection->parser, &connection->input, &err)) {
        if (request->message.stage != stage) {
            return true;
        }
        if (!socket_read(connection->socket, &connection->input, deadline, &err)) {
            error_wrap(&err, "the request is incomplete");
            break;
        }
    }
    connection->closing = true;
    int status = error_is(&err, ERR_TOO_LARGE) ? too_large_status
                 : error_is(&err, ERR_TIMEOUT) ? 408
                                               : 400;
    http_respond_problem(request, status, &err, NULL);
    return false;
}

bool http_read_body(HttpRequest *request, size_t limit_bytes) {
    HttpMessage *message = &request->message;
    if (message->stage == HTTP_COMPLETE) {
        return true;
    }
    Error err;
    if (message->content_length > limit_bytes) {
        fail(&err, ERR_TOO_LARGE, "the body is over %zu bytes", limit_bytes);
        http_respond_problem(request, 413, &err, NULL);
        return false;
    }
    Slice expect = slice_of(http_header(&message->headers, "Expect"));
    if (slice_is_any_case(expect, "100-continue")) {
        socket_send(request->connection->socket, S(CONTINUE));
    } else if (expect.len) {
        fail(&err, ERR_INVALID, "the only expectation understood is 100-continue");
        http_respond_problem(request, 417, &err, "Expect");
        return false;
    }
    message->body.limit = limit_bytes;
    return read_stage(request, HTTP_BODY_MS, 413);
}

bool http_read_piece(HttpRequest *request, Error *err) {
    HttpConnection *connection = request->connection;
    HttpMessage *message = &request->message;
    buf_clear(&message->body);
    if (message->stage == HTTP_COMPLETE) {
        return true;
    }
    if (!connection->continued && !request->status &&
        slice_is_any_case(slice_of(http_header(&message->headers, "Expect")), "100-continue")) {
        socket_send(connection->socket, S(CONTINUE));
    }
    connection->continued = true;
    while (http_parser_feed(connection->parser, &connection->input, err)) {
        if (message->body.len || message->stage == HTTP_COMPLETE) {
            return true;
        }
        if (!socket_read(connection->socket, &connection->input, deadline_in(HTTP_BODY_MS), err)) {
            return error_wrap(err, "the request is incomplete");
        }
    }
    return false;
}

const char *http_client_host(HttpRequest *request) {
    return peer_host(request->connection->socket, &request->arena);
}

Slice http_query(HttpRequest *request, const char *name) {
    for (Slice rest = slice_of(request->message.query); rest.len;) {
        Slice value = slice_split(&rest, '&');
        if (slice_is(slice_split(&value, '='), name)) {
            SCOPED(Buf) decoded = {0};
            bool valid = percent_decode(&decoded, value);
            return arena_copy(&request->arena, valid ? buf_slice(&decoded) : value);
        }
    }
    return (Slice){0};
}

bool http_accepts_html(const HttpRequest *request) {
    return slice_contains(slice_of(http_header(&request->message.headers, "Accept")),
                          S("text/html"));
}

bool http_client_left(const HttpRequest *request) {
    struct pollfd peer = {socket_fd(request->connection->socket), POLLRDHUP};
    return poll(&peer, 1, 0) > 0;
}

HttpHold http_hold(const HttpRequest *request) {
    HttpServer *server = request->connection->server;
    server->holds++;
    return (HttpHold){server};
}

void http_unhold(HttpHold *hold) {
    if (--hold->server->holds < HOLDS_MAX) {
        cond_wake_all(&hold->server->relieved);
    }
}

static bool has_body(const HttpMessage *message) {
    return message->content_length || *http_header(&message->headers, "Transfer-Encoding");
}

static void serve_request(HttpConnection *connection) {
    HttpRequest request = {.connection = connection};
    OWNED(HttpParser) parser = http_parser_new(&request.message, &request.arena);
    connection->parser = parser;
    if (read_stage(&request, HTTP_HEAD_MS, 431) &&
        (has_body(&request.message) || read_stage(&request, 0, 413))) {
        connection->server->handler(&request, connection->server->arg);
    }
    REQUIRE(request.status);
    connection->parser = NULL;
    connection->continued = false;
    buf_free(&connection->response_headers);
    buf_free(&request.message.body);
    arena_free(&request.arena);
}

/* Closing with input unread resets the connection, and the peer may never see the response. */
static void linger(HttpConnection *connection) {
    shutdown(socket_fd(connection->socket), SHUT_WR);
    Deadline deadline = deadline_in(LINGER_MS);
    do {
        buf_clear(&connection->input);
    } while (socket_read(connection->socket, &connection->input, deadline, IGNORE_ERROR));
}

static void serve_connection(void *arg) {
    HttpConnection *connection = arg;
    Buf *input = &connection->input;
    while (!connection->closing &&
           (input->len ||
            socket_read(connection->socket, input, deadline_in(HTTP_IDLE_MS), IGNORE_ERROR))) {
        connection->idle = false;
        serve_request(connection);
        connection->idle = true;
    }
    if (connection->socket && connection->closing) {
        linger(connection);
    }
    list_remove(&connection->server->connections, &connection->node);
    socket_close(connection->socket);
    buf_free(input);
    free(connection);
}

static void accept_connections(void *arg) {
    HttpServer *server = arg;
    for (Socket *socket; (socket = net_accept(server->listener));) {
        HttpConnection *connection = NEW(HttpConnection);
        *connection = (HttpConnection){.server = server, .socket = socket, .idle = true};
        list_append(&server->connections, &connection->node);
        connection->fiber = group_spawn(&server->fibers, serve_connection, connection);
        if (server->holds >= HOLDS_MAX) {
            cond_wait(&server->relieved, deadline_in(HELD_ACCEPT_EVERY_MS), IGNORE_ERROR);
        }
        /* Past the cap, newcomers wait in the kernel's backlog. */
        while (server->connections.count >= HTTP_CONNECTIONS_MAX &&
               cond_wait(&server->fibers.changed, NO_DEADLINE, IGNORE_ERROR)) {
        }
    }
}

HttpServer *http_server_start(int listen_fd, HttpHandler *handler, void *arg) {
    HttpServer *server = NEW(HttpServer);
    *server = (HttpServer){.listener = socket_adopt(listen_fd), .handler = handler, .arg = arg};
    group_spawn(&server->acceptor, accept_connections, server);
    return server;
}

void http_server_stop(HttpServer *server, int64_t grace_ms) {
    group_stop(&server->acceptor);
    socket_close(server->listener);
    LIST_EACH (connection, &server->connections, HttpConnection, node) {
        connection->closing = true;
        if (connection->idle) {
            fiber_cancel(connection->fiber);
        }
    }
    group_join(&server->fibers, deadline_in(grace_ms));
    group_stop(&server->fibers);
    free(server);
}
