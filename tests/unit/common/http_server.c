#include "tests/unit/common/echo_server.h"

#include <sys/socket.h>

#define POST "POST / HTTP/1.1\r\n"
#define CHUNKED POST "Transfer-Encoding: chunked\r\n\r\n"

static Socket *connected(const Echo *echo) {
    Socket *socket = tcp_connect(echo->address, NO_DEADLINE, problem);
    CHECK(socket);
    return socket;
}

/* Reads until `end` has come or, if it is NULL, until the server closes the connection. */
static const char *ask(Socket *socket, const char *request, const char *end) {
    SCOPED(Buf) reply = {0};
    socket_send(socket, slice_of(request));
    while (!(end && slice_ends_with(buf_slice(&reply), slice_of(end)))) {
        if (!socket_read(socket, &reply, deadline_in(HTTP_BODY_MS), problem)) {
            CHECK(!end && error_is(problem, ERR_CLOSED));
            break;
        }
    }
    return arena_text(scratch, buf_slice(&reply));
}

static const char *ask_once(const char *request) {
    SCOPED(Echo) echo = echo_start();
    OWNED(Socket) socket = connected(&echo);
    return ask(socket, request, NULL);
}

TEST(http_server, keeps_a_connection_alive) {
    SCOPED(Echo) echo = echo_start();
    OWNED(Socket) socket = connected(&echo);
    CHECK_HAS(ask(socket, "GET /a?p=1&q=b%20c HTTP/1.1\r\nEmpty:\r\nx:  1 \r\n\r\n", ">"),
              "<GET /a q=b c x=1 body=>");
    CHECK_HAS(ask(socket, POST "Content-Length: 2\r\n\r\nhi", ">"), "<POST / q= x= body=hi>");
    CHECK_HAS(ask(socket, "GET http://host/b?q=1 HTTP/1.1\r\n\r\n", ">"), "<GET /b q=1 ");
    CHECK_HAS(ask(socket, "GET / HTTP/1.0\r\n\r\n", NULL), "Connection: close");
}

TEST(http_server, answers_pipelined_requests_in_order) {
    Slice replies =
        slice_of(ask_once(POST "Content-Length: 3\r\n\r\none" CHUNKED "3\r\ntwo\r\n0\r\n\r\n"
                               "HEAD /unseen HTTP/1.1\r\n\r\n"
                               "GET /last HTTP/1.1\r\nConnection: close\r\n\r\n"));
    CHECK_INT(slice_count(replies, S("HTTP/1.1 200 OK")), 4);
    CHECK(slice_find(replies, S("body=one")) < slice_find(replies, S("body=two")));
    CHECK_HAS(replies, "body=two");
    CHECK(slice_ends_with(replies, S("<GET /last q= x= body=>")));
    CHECK(!slice_contains(replies, S("unseen")));
}

TEST(http_server, serves_a_client_that_offers_an_upgrade) {
    SCOPED(Echo) echo = echo_start();
    OWNED(Socket) socket = connected(&echo);
    const char *offer = "Connection: Upgrade\r\nUpgrade: h2c\r\n";
    CHECK_HAS(ask(socket, arena_printf(scratch, "GET / HTTP/1.1\r\n%s\r\n", offer),
                  "\n\r\n<GET / q= x= body=>"),
              "200 OK");
    CHECK_HAS(ask(socket, arena_printf(scratch, POST "%sContent-Length: 2\r\n\r\nhi", offer), ">"),
              "body=hi>");
}

TEST(http_server, asks_for_an_expected_body_only_if_it_wants_it) {
    SCOPED(Echo) echo = echo_start();
    OWNED(Socket) socket = connected(&echo);
    CHECK_TEXT(ask(socket, POST "Expect: 100-Continue\r\nContent-Length: 2\r\n\r\n", "\r\n\r\n"),
               "HTTP/1.1 100 Continue\r\n\r\n");
    CHECK_HAS(ask(socket, "hi", ">"), "body=hi>");
    const char *reply = ask(
        socket, "PUT /refuse HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n", NULL);
    CHECK(slice_starts_with(slice_of(reply), S("HTTP/1.1 403")));
}

TEST(http_server, never_takes_an_unread_body_for_a_request) {
    const char *reply =
        ask_once("PUT /refuse HTTP/1.1\r\nContent-Length: 18\r\n\r\nGET / HTTP/1.1\r\n\r\n");
    CHECK_INT(slice_count(slice_of(reply), S("HTTP/1.1")), 1);
}

TEST(http_server, refuses_what_is_malformed_or_too_large_and_closes) {
    const char *cases[][2] = {
        {"400", "nonsense\r\n\r\n"},
        {"400", POST "X: a\r\n b\r\n\r\n"},
        {"400", POST "X: a\rY: b\r\n\r\n"},
        {"400", POST "X : a\r\n\r\n"},
        {"400", POST ":Content-Length: 1\r\n\r\na"},
        {"400", POST "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab"},
        {"400", POST "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"},
        {"400", POST "Content-Length: -1\r\n\r\n"},
        {"400", POST "Transfer-Encoding: gzip\r\n\r\nabc"},
        {"400", CHUNKED "1\r\naXX0\r\n\r\n"},
        {"400", POST "Transfer-Encoding: \r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"},
        {"400", CHUNKED "zz\r\n"},
        {"417", POST "Expect: miracles\r\nContent-Length: 1\r\n\r\n"},
        {"413", POST "Content-Length: 65\r\n\r\n"},
        {"413",
         arena_printf(scratch, CHUNKED "%s", repeated("1\r\na\r\n", ECHO_BODY_MAX_BYTES + 1))},
        {"431", arena_printf(scratch, "GET /%s", repeated("a", HTTP_HEAD_MAX_BYTES))},
        {"431", arena_printf(scratch, POST "%s\r\n", repeated("A: b\r\n", HTTP_HEADERS_MAX + 1))},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *reply = ask_once(cases[i][1]);
        CHECK_HAS(reply, arena_printf(scratch, "HTTP/1.1 %s ", cases[i][0]));
        CHECK_HAS(reply, "application/problem+json");
    }
}

TEST(http_server, a_body_cut_short_never_reaches_the_handler) {
    SCOPED(Echo) echo = echo_start();
    OWNED(Socket) socket = connected(&echo);
    socket_send(socket, S(POST "Content-Length: 9\r\n\r\nhalf"));
    socket_shut(socket, SHUT_WR);
    CHECK_HAS(ask(socket, "", NULL), "the request is incomplete");
}

TEST(http_server, stopping_closes_idle_and_busy_connections) {
    Echo echo = echo_start();
    OWNED(Socket) idle = connected(&echo);
    OWNED(Socket) busy = connected(&echo);
    ask(idle, "GET / HTTP/1.1\r\n\r\n", ">");
    ask(busy, "GET /hang HTTP/1.1\r\n\r\n", "first");
    echo_stop(&echo);
    CHECK_TEXT(ask(idle, "", NULL), "");
    CHECK_TEXT(ask(busy, "", NULL), "");
}

TEST(http_parser, takes_a_request_a_byte_at_a_time) {
    Slice request =
        S("PUT /a%20b?c=d HTTP/1.1\r\nX-Name: value\r\nTransfer-Encoding: chunked\r\n\r\n"
          "2;note=1\r\nab\r\n1\r\nc\r\n0\r\nTrailer: ignored\r\n\r\n");
    HttpMessage message = {0};
    OWNED(HttpParser) parser = http_parser_new(&message, scratch);
    SCOPED(Buf) input = {0};
    for (size_t i = 0; i < request.len; i++) {
        CHECK(message.stage != HTTP_COMPLETE);
        buf_add_byte(&input, request.data[i]);
        CHECK(http_parser_feed(parser, &input, problem));
    }
    CHECK_INT(message.stage, HTTP_COMPLETE);
    CHECK_TEXT(message.path, "/a%20b");
    CHECK_TEXT(message.query, "c=d");
    CHECK_TEXT(http_header(&message.headers, "x-name"), "value");
    CHECK_TEXT(http_header(&message.headers, "Trailer"), "");
    CHECK_TEXT(message.body, "abc");
    buf_free(&message.body);
}
