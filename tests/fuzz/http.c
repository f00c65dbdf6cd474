/* HTTP at each place where a stranger's bytes meet it. */
#include "common/http/dial.h"
#include "services/driver/broker/exchange.h"
#include "services/gateway/previews/proxy.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#define BODY_MAX_BYTES 200
#define SECRET "s3cr3t-value"
#define PLACEHOLDER PLACEHOLDER_PREFIX "0123456789012345678901234567890123456789"
#define HOST "api.a.test"

static void seed_exchanges(const char *before) {
    Strings requests = STRINGS(
        "GET /a?q=%41&k=" PLACEHOLDER " HTTP/1.1\r\nHost: " HOST "\r\nRange: bytes=0-\r\n"
        "Cookie: a=b; __Host-outboard_preview=c\r\nAuthorization: Basic YTpi\r\n\r\n"
        "HEAD http://" HOST "/b HTTP/1.0\r\nX-Key: " PLACEHOLDER "\r\n\r\n",
        "POST /c HTTP/1.1\r\nContent-Type: application/json\r\nExpect: 100-continue\r\n"
        "Content-Length: 58\r\n\r\n\"" PLACEHOLDER "\"",
        "PUT /d HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n3;x=y\r\nabc\r\n0\r\nT: v\r\n\r\n",
        "GET / HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\nearly");
    Strings replies = STRINGS(
        "HTTP/1.1 200 OK\r\nSet-Cookie: a=b; Domain=a.test\r\nSet-Cookie: outboard_session=c\r\n"
        "X-Echo: " SECRET "\r\nContent-Length: 12\r\n\r\n" SECRET,
        "HTTP/1.1 103 Early\r\n\r\nHTTP/1.0 404 No\r\nContent-Encoding: identity\r\n\r\nto the end",
        "HTTP/1.1 200 OK\r\nTransfer-Encoding: "
        "chunked\r\n\r\n5\r\ns3cr3\r\n7\r\nt-value\r\n0\r\n\r\n",
        "HTTP/1.1 101 Switching\r\nConnection: Upgrade\r\nUpgrade: "
        "websocket\r\n\r\n\x81\x0C" SECRET);
    for (size_t i = 0; i < requests.count; i++) {
        seed(slice_of(arena_printf(scratch, "%s%s" NEXT_PART "%s", before, requests.items[i],
                                   replies.items[i])));
    }
}

/* What a real server, on a socket with no name in any folder, answers to `requests`. */
static Slice serve(Slice requests, bool in_pieces, HttpHandler *handler, void *arg) {
    int listener = socket(AF_UNIX, SOCK_SEQPACKET, 0);
    int client = socket(AF_UNIX, SOCK_SEQPACKET, 0);
    struct sockaddr_un address = {AF_UNIX};
    socklen_t len = sizeof address;
    REQUIRE(bind(listener, (struct sockaddr *)&address, sizeof address.sun_family) == 0);
    REQUIRE(listen(listener, 1) == 0 && !getsockname(listener, (struct sockaddr *)&address, &len));
    REQUIRE(connect(client, (struct sockaddr *)&address, len) == 0);
    HttpServer *server = http_server_start(listener, handler, arg);
    Peer peer;
    peer_start(&peer, client, requests, in_pieces);
    Slice answers = peer_finish(&peer);
    http_server_stop(server, SECOND_MS);
    return answers;
}

static void check_head(const HttpMessage *message) {
    REQUIRE(message->headers.count <= HTTP_HEADERS_MAX);
    REQUIRE(!strpbrk(message->path ? message->path : "", " \r\n"));
    EACH (header, message->headers) {
        REQUIRE(*header->name && !strpbrk(header->name, ": \t\r\n"));
        REQUIRE(!strpbrk(header->value, "\r\n"));
    }
}

static size_t count_headers(const HttpMessage *message, const char *name) {
    size_t count = 0;
    EACH (header, message->headers) {
        count += slice_is_any_case(slice_of(header->name), name);
    }
    return count;
}

/* Takes one message of ours off `bytes`. It may have been cut short, but must not be malformed. */
static HttpMessage read_back(Slice *bytes, bool is_reply) {
    HttpMessage message = {0};
    OWNED(HttpParser) parser =
        (is_reply ? http_reply_parser_new : http_parser_new)(&message, scratch);
    SCOPED(Buf) input = {0};
    buf_add(&input, *bytes);
    for (int stage = 0; stage < HTTP_COMPLETE; stage++) {
        /* The headers that we add may take it past the limit. */
        if (!http_parser_feed(parser, &input, problem)) {
            REQUIRE(error_is(problem, ERR_TOO_LARGE));
            *bytes = S("");
            return (HttpMessage){0};
        }
    }
    check_head(&message);
    REQUIRE(count_headers(&message, "Content-Length") +
                count_headers(&message, "Transfer-Encoding") <=
            1);
    *bytes = slice_tail(*bytes, input.len);
    SCOPED(Buf) body = message.body;
    message.body = (Buf){(char *)arena_copy(scratch, buf_slice(&body)).data, body.len};
    return message;
}

static void note_request(HttpRequest *request, void *notes) {
    const HttpMessage *message = &request->message;
    check_head(message);
    if (http_read_body(request, BODY_MAX_BYTES)) {
        REQUIRE(message->body.len <= BODY_MAX_BYTES);
        buf_printf(notes, "%s %s %s\n", message->method, message->path, message->query);
        EACH (header, message->headers) {
            buf_printf(notes, "%s: %s\n", header->name, header->value);
        }
        buf_add(notes, http_query(request, "q"));
        buf_add(notes, buf_slice(&message->body));
        http_respond(request, 200, "text/plain", S(""));
    }
}

FUZZ_SEEDS(http) {
    seed_exchanges("");
}

FUZZ_TARGET(http) {
    SCOPED(Buf) whole = {0};
    SCOPED(Buf) cut = {0};
    Slice answers = serve(input, false, note_request, &whole);
    serve(input, true, note_request, &cut);
    REQUIRE(slice_equal(buf_slice(&whole), buf_slice(&cut)));
    REQUIRE(!answers.len || slice_starts_with(answers, S("HTTP/1.1 ")));
}

static void check_forwarded(Slice sent) {
    HttpMessage request = read_back(&sent, false);
    if (request.stage != HTTP_IN_HEAD) {
        REQUIRE(count_headers(&request, "Host") == 1 && !count_headers(&request, "Authorization"));
        REQUIRE(!strstr(http_header(&request.headers, "Cookie"), "; " OWN_COOKIE_PREFIX));
        REQUIRE(!slice_starts_with(slice_of(http_header(&request.headers, "Cookie")),
                                   S(OWN_COOKIE_PREFIX)));
        /* No second request rides along. */
        REQUIRE(!sent.len || count_headers(&request, "Upgrade"));
    }
}

static void relay(HttpRequest *request, void *reply) {
    Peer sandbox;
    Socket *server = peer_connect(&sandbox, *(Slice *)reply, true);
    Forwarding forwarding = {"3000-ses-a.localhost", .hides_authorization = true};
    if (!proxy_relay(request, server, &forwarding, problem)) {
        http_respond_problem(request, 502, problem, NULL);
    }
    socket_close(server);
    check_forwarded(peer_finish(&sandbox));
}

FUZZ_SEEDS(preview) {
    seed_exchanges("");
}

FUZZ_TARGET(preview) {
    Slice requests = take_part(&input);
    Slice answers = serve(requests, true, relay, &input);
    /* The reply to a HEAD cannot be told from its own bytes. */
    for (bool more = !slice_contains(requests, S("HEAD")); more && answers.len;) {
        HttpMessage reply = read_back(&answers, true);
        EACH (header, reply.headers) {
            if (slice_is_any_case(slice_of(header->name), "Set-Cookie")) {
                REQUIRE(!slice_starts_with(slice_of(header->value), S(OWN_COOKIE_PREFIX)));
                REQUIRE(!strcasestr(header->value, "; Domain="));
            }
        }
        more = reply.stage == HTTP_COMPLETE && reply.status != 101 && reply.status != 304;
    }
}

/* The broker's exchanges run as they are. The next five stand in for the gate and the network. */

static struct {
    Peer peer;
    Slice replies;
    Buf heard;
    ReplyScrubber reply_scrubber;
    bool secret_noted;
} upstream;

static void hang_up(Connection *connection) {
    socket_close(STEAL(connection->server));
    if (upstream.peer.socket) {
        for (Slice sent = peer_finish(&upstream.peer); sent.len;) {
            buf_add(&upstream.heard, sent);
            HttpMessage request = read_back(&sent, false);
            REQUIRE(request.stage == HTTP_IN_HEAD || count_headers(&request, "Host") == 1);
            sent.len = request.stage == HTTP_COMPLETE && !count_headers(&request, "Upgrade")
                           ? sent.len
                           : 0;
        }
    }
}

bool connection_dial(Connection *connection, Error *err) {
    hang_up(connection);
    buf_clear(&connection->from_server);
    connection->server = peer_connect(&upstream.peer, upstream.replies, true);
    return true;
}

/* For half of all inputs, an earlier connection has left its server idle. */
bool connection_take_server(Connection *connection) {
    return upstream.replies.len % 2 && connection_dial(connection, IGNORE_ERROR);
}

void connection_deny(Connection *connection, const Error *cause) {
    REQUIRE(error_is(cause, ERR_OTHER_SERVER));
}

ReplyScrubber *egress_reply_scrubber(Egress *egress) {
    upstream.reply_scrubber.users++;
    return &upstream.reply_scrubber;
}

void reply_scrubber_release(ReplyScrubber *reply_scrubber) {
    upstream.reply_scrubber.users -= reply_scrubber != NULL;
}

bool egress_note(Egress *egress, NetworkDecision decision, Error *err) {
    upstream.secret_noted |= text_equal(decision.event, EVENT_SECRET_USED);
    return true;
}

FUZZ_SEEDS(broker) {
    seed_exchanges("1");
    seed_exchanges("0");
}

FUZZ_TARGET(broker) {
    bool intercepted = take_choice(&input, 2);
    Slice requests = take_part(&input);
    Secret secret = {"TOKEN",
                     S(SECRET),
                     DELIVERY_BROKER,
                     .hosts = STRINGS(HOST),
                     .places = STRINGS(PLACE_HEADER, PLACE_QUERY, PLACE_BODY),
                     .placeholder = PLACEHOLDER};
    Keyring keyring = {.secrets = {&secret, 1}};
    OWNED(Scrubber) scrubber = scrubber_new();
    scrubber_add(scrubber, secret.value, PLACEHOLDER);
    upstream.replies = input;
    upstream.reply_scrubber = (ReplyScrubber){&keyring, scrubber};
    upstream.secret_noted = false;

    Peer sandbox;
    Connection connection = {&(Egress){.keyring = &keyring},
                             {.address = {HOST, 443}, .intercepted = intercepted},
                             .client = peer_connect(&sandbox, requests, true)};
    exchange_serve(&connection);
    socket_close(connection.client);
    hang_up(&connection);
    Slice answers = peer_finish(&sandbox);

    REQUIRE(upstream.reply_scrubber.users == 0);
    REQUIRE(upstream.secret_noted || slice_contains(requests, S("value")) ||
            !slice_contains(buf_slice(&upstream.heard), secret.value));
    if (intercepted) {
        REQUIRE(!slice_contains(answers, secret.value));
        REQUIRE(slice_contains(requests, S("HEAD")) || !answers.len ||
                !strstr(read_back(&answers, true).body.data ?: "", SECRET));
    }
    buf_free(&upstream.heard);
    buf_free(&connection.from_client);
    buf_free(&connection.from_server);
}
