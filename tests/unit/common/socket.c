#include "common/io/net.h"
#include "tests/unit/support/check.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

static Socket *pair(Socket **other) {
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    *other = socket_adopt(ends[1]);
    return socket_adopt(ends[0]);
}

TEST(socket, a_backlog_drains_in_order_without_a_fiber) {
    OWNED(Socket) reader = NULL;
    OWNED(Socket) writer = pair(&reader);
    SCOPED(Buf) sent = {0};
    for (int i = 0; i < 200000; i++) {
        buf_printf(&sent, "%d,", i);
    }
    socket_send(writer, slice_head(buf_slice(&sent), MIB));
    socket_send(writer, slice_skip(buf_slice(&sent), MIB));
    CHECK(socket_backlog(writer) > 0);
    SCOPED(Buf) received = {0};
    while (received.len < sent.len) {
        CHECK(socket_read(reader, &received, deadline_in(MINUTE_MS), problem));
    }
    CHECK_TEXT(received, sent);
    CHECK_INT(socket_backlog(writer), 0);
}

TEST(socket, waits_end_at_a_deadline_a_limit_or_a_close) {
    Socket *peer = NULL;
    OWNED(Socket) socket = pair(&peer);
    SCOPED(Buf) input = {.limit = 4};
    CHECK_FAILS(socket_read(socket, &input, deadline_in(2), problem), ERR_TIMEOUT, "");
    socket_send(peer, S("too much"));
    CHECK_FAILS(socket_read(socket, &input, NO_DEADLINE, problem), ERR_TOO_LARGE, "");
    socket_close(peer);
    CHECK_FAILS(socket_read(socket, &input, NO_DEADLINE, problem), ERR_CLOSED, "");
    CHECK_FAILS(socket_write(socket, S("x"), NO_DEADLINE, problem), ERR_CLOSED, "");
}

TEST(socket, a_pair_in_memory_holds_little_and_delivers_all_before_its_end) {
    OWNED(Socket) reader = NULL;
    OWNED(Socket) writer = socket_pair(&reader);
    Slice sent = slice_of(repeated("seventeen letters", 50000));
    socket_send(writer, sent);
    CHECK(socket_backlog(writer) >= sent.len - 64 * KIB);
    char first = 0;
    CHECK(socket_receive_raw(reader, &first, 1, MSG_PEEK) == 1 && first == 's');
    SCOPED(Buf) received = {0};
    while (socket_backlog(writer)) {
        CHECK(socket_read(reader, &received, deadline_in(MINUTE_MS), problem));
    }
    CHECK_FAILS(socket_wait_readable(writer, deadline_in(1), problem), ERR_TIMEOUT, "");
    CHECK(!socket_peer_left(reader));
    socket_shut(writer, SHUT_WR);
    CHECK(socket_peer_left(reader) && socket_write(reader, S("still"), NO_DEADLINE, problem));
    socket_close(STEAL(writer));
    while (socket_read(reader, &received, deadline_in(MINUTE_MS), problem)) {
    }
    CHECK_TEXT(problem->code, ERR_CLOSED);
    CHECK_TEXT(received, sent);
    CHECK_FAILS(socket_write(reader, S("late"), NO_DEADLINE, problem), ERR_CLOSED, "pipe");
}

TEST(socket, a_port_in_use_is_named) {
    Address address = {"127.0.0.1", 0};
    OWNED(Socket) listener = socket_adopt(tcp_listen(&address, problem));
    CHECK(address.port > 0);
    CHECK_INT(tcp_listen(&address, problem), -1);
    CHECK_HAS(problem->message, address_format(address, scratch));
}

TEST(socket, addresses_are_read_and_written) {
    Address address;
    CHECK(address_parse(S("[::1]:80"), scratch, &address, problem));
    CHECK_TEXT(address.host, "::1");
    CHECK_TEXT(address_format(address, scratch), "[::1]:80");
    const char *malformed[] = {"", "host", ":80", "host:", "host:65536", "host:-1", "host:8o"};
    for (size_t i = 0; i < COUNT_OF(malformed); i++) {
        CHECK_FAILS(address_parse(slice_of(malformed[i]), scratch, &address, problem), ERR_INVALID,
                    "HOST:PORT");
    }
}

TEST(socket, either_end_of_a_connection_probes_a_silent_peer) {
    Address address = {"127.0.0.1", 0};
    OWNED(Socket) listener = socket_adopt(tcp_listen(&address, problem));
    OWNED(Socket) dialled = tcp_connect(address, deadline_in(MINUTE_MS), problem);
    OWNED(Socket) accepted = net_accept(listener);
    const int ends[] = {socket_fd(dialled), socket_fd(accepted)};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        int probes = 0;
        int after_s = 0;
        getsockopt(ends[i], SOL_SOCKET, SO_KEEPALIVE, &probes, &(socklen_t){sizeof probes});
        getsockopt(ends[i], IPPROTO_TCP, TCP_KEEPIDLE, &after_s, &(socklen_t){sizeof after_s});
        CHECK(probes);
        CHECK_INT(after_s, 60);
    }
}
