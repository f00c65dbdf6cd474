#include "tests/unit/common/echo_server.h"

static void hang(HttpRequest *request) {
    OWNED(Socket) socket = http_detach(request, "text/plain");
    socket_send(socket, S("first"));
    socket_wait_readable(socket, NO_DEADLINE, IGNORE_ERROR);
}

static void handle(HttpRequest *request, void *arg) {
    const HttpMessage *message = &request->message;
    if (text_equal(message->path, "/refuse")) {
        http_set_header(request, "Retry-After", "2");
        http_respond(request, 403, "text/plain", S("refused"));
    } else if (text_equal(message->path, "/hang")) {
        hang(request);
    } else if (http_read_body(request, ECHO_BODY_MAX_BYTES)) {
        Slice query = http_query(request, "q");
        const char *text = arena_printf(
            &request->arena, "<%s %s q=%.*s x=%s body=%s>", message->method, message->path,
            SLICE_ARG(query), http_header(&message->headers, "X"), buf_text(&message->body));
        http_respond(request, 200, "text/plain", slice_of(text));
    }
}

Echo echo_start(void) {
    Address address = {"127.0.0.1", 0};
    int fd = tcp_listen(&address, problem);
    CHECK(fd >= 0);
    return (Echo){http_server_start(fd, handle, NULL), address};
}

void echo_stop(Echo *echo) {
    http_server_stop(echo->server, 0);
}
