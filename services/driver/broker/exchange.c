#include "services/driver/broker/exchange.h"

#define IDLE_MS (10 * MINUTE_MS)
#define HEAD_MS (30 * SECOND_MS) /* This counts from the head's first byte. */
#define PARTING_MS (2 * SECOND_MS)

bool header_among(const HttpHeader *header, const char *names) {
    for (Slice rest = slice_of(names); rest.len;) {
        if (slice_is_any_case(slice_split(&rest, ' '), header->name)) {
            return true;
        }
    }
    return false;
}

bool header_is_local(const HttpHeader *header) {
    return header_among(header, "Connection Keep-Alive Proxy-Authenticate Proxy-Authorization "
                                "Proxy-Connection TE Trailer Transfer-Encoding Upgrade");
}

bool send_piece(Socket *socket, Slice piece, bool chunked, bool last, Error *err) {
    SCOPED(Buf) framed = {0};
    if (chunked && piece.len) {
        buf_printf(&framed, "%zx\r\n", piece.len);
        buf_add(&framed, piece);
        buf_add(&framed, S("\r\n"));
    }
    buf_add_text(&framed, last ? "0\r\n\r\n" : "");
    return socket_write(socket, chunked ? buf_slice(&framed) : piece, deadline_in(SILENCE_MS), err);
}

static void exchange_free(Exchange *exchange) {
    http_incoming_free(&exchange->request);
    http_incoming_free(&exchange->reply);
    buf_free(&exchange->held);
    buf_free(&exchange->sent);
    reply_scrubber_release(exchange->reply_scrubber);
}
DEFINE_SCOPED(Exchange, exchange_free)

static bool read_request(Exchange *exchange, Error *err) {
    Connection *connection = exchange->connection;
    HttpIncoming *request = &exchange->request;
    *request = (HttpIncoming){connection->client, &connection->from_client};
    request->parser = http_parser_new(&request->message, &request->arena);
    if (!request->input->len &&
        !socket_read(request->socket, request->input, deadline_in(IDLE_MS), IGNORE_ERROR)) {
        return fail(err, ERR_CLOSED, "the client has no more to ask");
    }
    Deadline deadline = deadline_in(HEAD_MS);
    while (http_parser_feed(request->parser, request->input, err)) {
        if (request->message.stage != HTTP_IN_HEAD) {
            return true;
        }
        if (!socket_read(request->socket, request->input, deadline, err)) {
            return error_wrap(err, "the request is incomplete");
        }
    }
    return false;
}

/* Closing on bytes that are unread could cost the client its answer. */
static void part(Connection *connection) {
    Deadline deadline = deadline_in(PARTING_MS);
    do {
        buf_clear(&connection->from_client);
    } while (socket_read(connection->client, &connection->from_client, deadline, IGNORE_ERROR));
}

static void answer_failure(Connection *connection, int status, const Error *cause) {
    SCOPED(Arena) arena = {0};
    const char *text = arena_printf(&arena, "outboard: %s\n", cause->message);
    const char *reply =
        arena_printf(&arena,
                     "HTTP/1.1 %d %s\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\n"
                     "Connection: close\r\n\r\n%s",
                     status, http_reason(status), strlen(text), text);
    socket_send(connection->client, slice_of(reply));
    part(connection);
}

void exchange_refuse(Connection *connection, int status, const Error *cause) {
    SCOPED(Exchange) exchange = {connection};
    if (read_request(&exchange, IGNORE_ERROR)) {
        answer_failure(connection, status, cause);
    }
}

/* A server may hand a request for another host on to that host. */
static bool check_target(Exchange *exchange, Error *err) {
    HttpIncoming *request = &exchange->request;
    const char *expected = exchange->connection->entry.address.host;
    Slice named = slice_of(http_header(&request->message.headers, "Host"));
    if (named.len && !text_equal(host_clean(slice_split(&named, ':'), &request->arena), expected)) {
        return fail(err, ERR_OTHER_SERVER, "this connection is only for requests to %s", expected);
    }
    return *request->message.path == '/' ||
           fail(err, ERR_OTHER_SERVER, "a request must be for a path");
}

/* A server that has been idle has nothing to say but that it is leaving. */
static bool have_server(Connection *connection, Error *err) {
    bool usable = connection->server &&
                  socket_receive(connection->server, &connection->from_server, IGNORE_ERROR) &&
                  !connection->from_server.len;
    return usable || connection_dial(connection, err);
}

typedef struct {
    Exchange *exchange;
    bool failed;
    Error err;
    bool replied;
} Duplex;

static void upload(void *arg) {
    Duplex *duplex = arg;
    Error err;
    /* A server that has stopped reading may still have answered. */
    if (!request_finish(duplex->exchange, &err) && !error_is(&err, ERR_CLOSED) && !duplex->failed &&
        !duplex->replied) {
        duplex->failed = true;
        duplex->err = err;
    }
}

static void download(void *arg) {
    Duplex *duplex = arg;
    Exchange *exchange = duplex->exchange;
    bool to_head = text_equal(exchange->request.message.method, "HEAD");
    Error err;
    duplex->replied =
        http_incoming_head(&exchange->reply, to_head, deadline_in(SILENCE_MS), &err) &&
        reply_pass(exchange, &err);
    if (!duplex->replied && !duplex->failed) {
        duplex->failed = true;
        duplex->err = err;
    }
}

/* Both at once, since a server may answer before it has read the whole request. */
static bool send_and_receive(Exchange *exchange, Error *err) {
    Connection *connection = exchange->connection;
    exchange->reply = (HttpIncoming){connection->server, &connection->from_server};
    Duplex duplex = {exchange};
    FiberGroup fibers = {0};
    if (!exchange->request_sent) {
        group_spawn(&fibers, upload, &duplex);
    }
    group_spawn(&fibers, download, &duplex);
    while (!duplex.replied && !duplex.failed && cond_wait(&fibers.changed, NO_DEADLINE, err)) {
    }
    group_stop(&fibers);
    *err = duplex.err;
    return duplex.replied;
}

/* Whether no harm comes of sending it twice. */
static bool is_safe(const HttpMessage *request) {
    return strings_have(STRINGS("GET", "HEAD"), request->method) && !request->content_length &&
           !*http_header(&request->headers, "Transfer-Encoding");
}

static bool ask_server(Exchange *exchange, Error *err) {
    Connection *connection = exchange->connection;
    connection->server_idle = false;
    exchange->may_repeat = !connection->server && is_safe(&exchange->request.message) &&
                           connection_take_server(connection);
    if (have_server(connection, err) && request_begin(exchange, err) &&
        send_and_receive(exchange, err)) {
        return true;
    }
    if (!exchange->sent.len || exchange->reply_begun || !error_is(err, ERR_CLOSED) ||
        fiber_cancelled()) {
        return false;
    }
    http_incoming_free(&exchange->reply);
    exchange->reply = (HttpIncoming){0};
    return connection_dial(connection, err) &&
           socket_write(connection->server, buf_slice(&exchange->sent), deadline_in(SILENCE_MS),
                        err) &&
           send_and_receive(exchange, err);
}

/* Returns whether the client may send another. */
static bool serve_request(Connection *connection) {
    SCOPED(Exchange) exchange = {connection};
    Error err;
    if (!read_request(&exchange, &err)) {
        if (error_is(&err, ERR_INVALID) || error_is(&err, ERR_TOO_LARGE)) {
            answer_failure(connection, 400, &err);
        } else if (error_is(&err, ERR_TIMEOUT)) {
            answer_failure(connection, 408, &err);
        }
        return false;
    }
    if (!check_target(&exchange, &err)) {
        connection_deny(connection, &err);
        answer_failure(connection, 403, &err);
        return false;
    }
    if (!ask_server(&exchange, &err)) {
        if (!exchange.reply_begun && !fiber_cancelled()) {
            answer_failure(connection, 502, &err);
        }
        return false;
    }
    if (!exchange.request_sent) {
        part(connection);
        return false;
    }
    if (!exchange.reply.message.keep_alive) {
        socket_close(STEAL(connection->server));
    }
    connection->server_idle = connection->server && !exchange.upgrades;
    return !exchange.closes;
}

void exchange_serve(Connection *connection) {
    while (serve_request(connection) && !fiber_cancelled()) {
    }
}

typedef struct {
    PipeEnd from;
    Socket *to;
} Pump;

static void pump(void *arg) {
    const Pump *self = arg;
    const PipeEnd *from = &self->from;
    SCOPED(Buf) filtered = {0};
    Buf *out = from->filter ? &filtered : from->input;
    do {
        if ((from->filter && !from->filter(from->arg, from->input, out)) ||
            !socket_write(self->to, buf_slice(out), NO_DEADLINE, IGNORE_ERROR)) {
            return;
        }
        buf_free(out);
    } while (socket_read(from->socket, from->input, NO_DEADLINE, IGNORE_ERROR));
}

void pipe_join(PipeEnd one, PipeEnd other) {
    FiberGroup pumps = {0};
    Pump there = {one, other.socket};
    Pump back = {other, one.socket};
    group_spawn(&pumps, pump, &there);
    group_spawn(&pumps, pump, &back);
    cond_wait(&pumps.changed, NO_DEADLINE, IGNORE_ERROR);
    group_stop(&pumps);
}
