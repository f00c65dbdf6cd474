#include "services/gateway/previews/proxy.h"

#include "common/http/dial.h"

#include <inttypes.h>
#include <sys/socket.h>

/* A dev server may compile for minutes, and an event stream may say nothing for longer. */
#define SERVER_SILENCE_MS HOUR_MS
#define CLIENT_CHECK_MS (2 * SECOND_MS)

typedef struct {
    HttpRequest *request;
    Socket *server;
    bool chunked;
} ProxiedRequest;

typedef struct {
    Socket *from;
    Socket *to;
} Direction;

static bool asks_for_websocket(const HttpRequest *request) {
    return request->message.stage == HTTP_COMPLETE &&
           slice_is_any_case(slice_of(http_header(&request->message.headers, "Upgrade")),
                             "websocket");
}

static void send_head(const ProxiedRequest *upload, const Forwarding *forwarding) {
    const HttpMessage *message = &upload->request->message;
    SCOPED(Buf) head = {0};
    buf_printf(&head, "%s %s%s%s HTTP/1.1\r\n", message->method,
               *message->path ? message->path : "/", *message->query ? "?" : "", message->query);
    headers_to_server(upload->request, forwarding, &head);
    if (upload->chunked) {
        buf_add(&head, S("Transfer-Encoding: chunked\r\n"));
    } else if (*http_header(&message->headers, "Content-Length")) {
        buf_printf(&head, "Content-Length: %" PRIu64 "\r\n", message->content_length);
    }
    buf_add_text(&head, asks_for_websocket(upload->request)
                            ? "Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
                            : "Connection: close\r\n\r\n");
    socket_send(upload->server, buf_slice(&head));
}

/* Returns false only if the client is at fault, since a server may answer before reading all. */
static bool send_body(const ProxiedRequest *upload) {
    const HttpMessage *message = &upload->request->message;
    for (bool taken = true; taken && message->stage != HTTP_COMPLETE;) {
        if (!http_read_piece(upload->request, IGNORE_ERROR)) {
            return false;
        }
        SCOPED(Buf) chunk = {0};
        if (upload->chunked && message->body.len) {
            buf_printf(&chunk, "%zx\r\n", message->body.len);
        }
        buf_add(&chunk, buf_slice(&message->body));
        buf_add_text(&chunk, upload->chunked && message->body.len ? "\r\n" : "");
        buf_add_text(&chunk, upload->chunked && message->stage == HTTP_COMPLETE ? "0\r\n\r\n" : "");
        taken = socket_write(upload->server, buf_slice(&chunk), deadline_in(SERVER_SILENCE_MS),
                             IGNORE_ERROR);
    }
    return true;
}

/* Runs beside the reply, and cuts that short if the client goes. */
static void watch_client(void *arg) {
    const ProxiedRequest *upload = arg;
    bool present = send_body(upload);
    while (present && fiber_sleep(CLIENT_CHECK_MS, IGNORE_ERROR)) {
        present = !http_client_left(upload->request);
    }
    if (!fiber_cancelled()) {
        socket_shut(upload->server, SHUT_RDWR);
    }
}

static void relay_reply(HttpRequest *request, HttpIncoming *reply) {
    const HttpMessage *message = &reply->message;
    bool sized = *http_header(&message->headers, "Content-Length") && message->status != 204 &&
                 message->content_length <= INT64_MAX;
    headers_to_client(request, &message->headers);
    http_begin(request, message->status,
               sized ? (int64_t)message->content_length : HTTP_UNKNOWN_LENGTH);
    bool sound = true;
    while (sound && message->stage != HTTP_COMPLETE) {
        sound = http_incoming_body(reply, deadline_in(SERVER_SILENCE_MS), IGNORE_ERROR) &&
                http_send(request, buf_slice(&message->body), IGNORE_ERROR);
    }
    http_end(request, sound);
}

static void copy_stream(void *arg) {
    const Direction *direction = arg;
    for (bool open = true; open;) {
        SCOPED(Buf) bytes = {0};
        open = socket_flush(direction->to, NO_DEADLINE, IGNORE_ERROR) &&
               socket_read(direction->from, &bytes, NO_DEADLINE, IGNORE_ERROR);
        socket_send(direction->to, buf_slice(&bytes));
    }
}

static void splice_sockets(HttpRequest *request, HttpIncoming *reply) {
    SCOPED(Buf) early = {0};
    headers_to_client(request, &reply->message.headers);
    OWNED(Socket) client = http_upgrade(request, "websocket", &early);
    socket_send(client, buf_slice(reply->input));
    socket_send(reply->socket, buf_slice(&early));
    FiberGroup pumps = {0};
    Direction inward = {client, reply->socket};
    Direction outward = {reply->socket, client};
    group_spawn(&pumps, copy_stream, &inward);
    group_spawn(&pumps, copy_stream, &outward);
    cond_wait(&pumps.changed, NO_DEADLINE, IGNORE_ERROR);
    /* What the server said last may still be on its way to the client. */
    socket_shut(reply->socket, SHUT_RDWR);
    group_join(&pumps, deadline_in(CLIENT_CHECK_MS));
    group_stop(&pumps);
}

bool proxy_relay(HttpRequest *request, Socket *server, const Forwarding *forwarding, Error *err) {
    const HttpMessage *message = &request->message;
    ProxiedRequest upload = {request, server, *http_header(&message->headers, "Transfer-Encoding")};
    bool may_upgrade = asks_for_websocket(request);
    send_head(&upload, forwarding);
    FiberGroup client_side = {0};
    group_spawn(&client_side, watch_client, &upload);
    SCOPED(Buf) input = {0};
    SCOPED(HttpIncoming) reply = {server, &input};
    bool answered = http_incoming_head(&reply, text_equal(message->method, "HEAD"),
                                       deadline_in(SERVER_SILENCE_MS), err);
    bool upgraded = answered && reply.message.status == 101;
    if (answered && !upgraded) {
        relay_reply(request, &reply);
    }
    group_stop(&client_side);
    if (upgraded && !may_upgrade) {
        return fail(err, ERR_INVALID, "it switched protocols unasked");
    }
    if (upgraded) {
        splice_sockets(request, &reply);
    }
    return answered;
}
