#include "common/http/server.h"

#include "common/base/json.h"
#include "common/crypto/encoding.h"
#include "common/io/file.h"
#include "common/io/net.h"

#include <inttypes.h>
#include <string.h>
#include <sys/socket.h>

#define LINGER_MS (2 * SECOND_MS)
#define HOLDS_MAX 16
#define HELD_ACCEPT_EVERY_MS 20
#define CONTINUE "HTTP/1.1 100 Continue\r\n\r\n"
#define FILE_CHUNK_BYTES (256 * KIB)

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

struct HttpConnection {
    HttpServer *server;
    ListNode node;
    Fiber *fiber;
    Socket *socket; /* It is NULL once it has been detached. */
    Buf input;
    bool idle;    /* It is between requests. */
    bool closing; /* The current response is the last. */
    /* The rest belongs to the current request. */
    HttpParser *parser;
    Buf response_headers;
    bool continued; /* The client has been told to send its body. */
    bool chunking;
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
    EACH_PART (value, slice_of(request->message.query), '&') {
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
    return socket_peer_left(request->connection->socket);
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
    socket_shut(connection->socket, SHUT_WR);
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

static HttpConnection *add_connection(HttpServer *server, Socket *socket) {
    HttpConnection *connection = NEW(HttpConnection);
    *connection = (HttpConnection){.server = server, .socket = socket, .idle = true};
    list_append(&server->connections, &connection->node);
    return connection;
}

void http_serve_socket(Socket *socket, HttpHandler *handler, void *arg) {
    HttpServer server = {.handler = handler, .arg = arg};
    serve_connection(add_connection(&server, socket));
}

static void accept_connections(void *arg) {
    HttpServer *server = arg;
    for (Socket *socket; (socket = net_accept(server->listener));) {
        HttpConnection *connection = add_connection(server, socket);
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

void http_set_header(HttpRequest *request, const char *name, const char *value) {
    REQUIRE(!strpbrk(value, "\r\n"));
    buf_printf(&request->connection->response_headers, "%s: %s\r\n", name, value);
}

static void set_content_type(HttpRequest *request, const char *content_type) {
    http_set_header(request, "Content-Type", content_type);
    http_set_header(request, "Cache-Control", "no-store");
    http_set_header(request, "X-Content-Type-Options", "nosniff");
}

static void write_bare_head(HttpRequest *request, int status, int64_t length, Buf *out) {
    HttpConnection *connection = request->connection;
    REQUIRE(!request->status);
    request->status = status;
    connection->closing |= !request->message.keep_alive || request->message.stage != HTTP_COMPLETE;
    buf_printf(out, "HTTP/1.1 %d %s\r\n", status, http_reason(status));
    if (length != HTTP_UNKNOWN_LENGTH) {
        buf_printf(out, "Content-Length: %" PRId64 "\r\n", length);
    }
    buf_add(out, buf_slice(&connection->response_headers));
    buf_add_text(out, connection->closing && status != 101 ? "Connection: close\r\n\r\n" : "\r\n");
}

static void write_head(HttpRequest *request, int status, const char *content_type, int64_t length,
                       Buf *out) {
    request->connection->closing |= length == HTTP_UNKNOWN_LENGTH;
    set_content_type(request, content_type);
    write_bare_head(request, status, length, out);
}

static bool send_bytes(HttpConnection *connection, const Buf *bytes) {
    bool sent = socket_write(connection->socket, buf_slice(bytes), deadline_in(HTTP_WRITE_MS),
                             IGNORE_ERROR);
    connection->closing |= !sent;
    return sent;
}

static bool wants_body(const HttpRequest *request) {
    return !text_equal(request->message.method, "HEAD");
}

void http_respond(HttpRequest *request, int status, const char *content_type, Slice body) {
    SCOPED(Buf) out = {0};
    write_head(request, status, content_type, (int64_t)body.len, &out);
    if (wants_body(request)) {
        buf_add(&out, body);
    }
    send_bytes(request->connection, &out);
}

static void respond_with_json(HttpRequest *request, int status, const char *type, json_t *body) {
    SCOPED(Buf) text = {0};
    json_write(&text, body);
    buf_add_byte(&text, '\n');
    json_decref(body);
    http_respond(request, status, type, buf_slice(&text));
}

void http_respond_json(HttpRequest *request, int status, json_t *body) {
    respond_with_json(request, status, "application/json", body);
}

void http_respond_problem(HttpRequest *request, int status, const Error *problem,
                          const char *field) {
    json_t *body = json_pack("{ss ss si ss ss so*}", "type", "about:blank", "title",
                             http_reason(status), "status", status, "code", problem->code, "detail",
                             problem->message, "field", field ? json_text(slice_of(field)) : NULL);
    respond_with_json(request, status, "application/problem+json", body);
}

void http_respond_file(HttpRequest *request, const char *content_type, int fd, int64_t size) {
    SCOPED(Buf) chunk = {0};
    write_head(request, 200, content_type, size, &chunk);
    while (chunk.len && send_bytes(request->connection, &chunk) && wants_body(request)) {
        buf_clear(&chunk);
        /* The length has been promised, so only closing can tell of a failure. */
        request->connection->closing |= !fd_read(fd, &chunk, FILE_CHUNK_BYTES, IGNORE_ERROR);
    }
}

Socket *http_detach(HttpRequest *request, const char *content_type) {
    SCOPED(Buf) head = {0};
    write_head(request, 200, content_type, HTTP_UNKNOWN_LENGTH, &head);
    socket_send(request->connection->socket, buf_slice(&head));
    return STEAL(request->connection->socket);
}

Socket *http_upgrade(HttpRequest *request, const char *protocol, Buf *input) {
    HttpConnection *connection = request->connection;
    SCOPED(Buf) head = {0};
    connection->closing = true;
    http_set_header(request, "Connection", "Upgrade");
    http_set_header(request, "Upgrade", protocol);
    write_bare_head(request, 101, HTTP_UNKNOWN_LENGTH, &head);
    socket_send(connection->socket, buf_slice(&head));
    buf_add(input, buf_slice(&connection->input));
    return STEAL(connection->socket);
}

void http_begin(HttpRequest *request, int status, int64_t length) {
    HttpConnection *connection = request->connection;
    SCOPED(Buf) head = {0};
    /* HTTP/1.0 has no chunks, but its connection closes after the response. */
    connection->chunking = length == HTTP_UNKNOWN_LENGTH && !request->message.is_old &&
                           wants_body(request) && status != 204 && status != 304;
    if (connection->chunking) {
        http_set_header(request, "Transfer-Encoding", "chunked");
    }
    write_bare_head(request, status, length, &head);
    socket_send(connection->socket, buf_slice(&head));
}

bool http_send(HttpRequest *request, Slice piece, Error *err) {
    HttpConnection *connection = request->connection;
    SCOPED(Buf) chunk = {0};
    if (connection->chunking && piece.len) {
        buf_printf(&chunk, "%zx\r\n", piece.len);
        buf_add(&chunk, piece);
        buf_add(&chunk, S("\r\n"));
        piece = buf_slice(&chunk);
    }
    return socket_write(connection->socket, wants_body(request) ? piece : S(""),
                        deadline_in(HTTP_WRITE_MS), err);
}

void http_end(HttpRequest *request, bool whole) {
    HttpConnection *connection = request->connection;
    Slice last = connection->chunking ? S("0\r\n\r\n") : S("");
    connection->closing |=
        !whole || !socket_write(connection->socket, last, deadline_in(HTTP_WRITE_MS), IGNORE_ERROR);
}
