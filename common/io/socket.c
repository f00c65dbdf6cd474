#include "common/io/socket.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

#define READ_BYTES (64 * KIB)
#define INBOX_BYTES READ_BYTES
#define ENCODE_CHUNK_BYTES (128 * KIB)

struct Socket {
    union {
        uv_handle_t handle;
        uv_poll_t poll;
        uv_idle_t idle; /* In a pair, this runs for as long as a poll would report something. */
    };
    int fd;
    size_t read_bytes;
    int armed;       /* libuv is watching for these events. */
    int write_errno; /* Once set, it stays. */
    Buf unsent;
    size_t sent; /* This much of `unsent` has gone. */
    Cond readable;
    Cond writable;
    SocketCallback *on_readable;
    void *arg;
    SocketCallback *on_drained;
    void *drained_arg;
    const SocketFilter *filter;
    void *filter_state;
    bool input_ended; /* The filter has ended the input. */
    /* Only a pair has these. */
    Socket *peer; /* It is NULL once that has been closed. */
    Buf inbox;
    bool sealed; /* Nothing more enters the inbox. */
};

static void on_events(Socket *socket, int events);

static void on_poll(uv_poll_t *poll, int status, int events) {
    Socket *socket = poll->data;
    if (status < 0) {
        /* libuv has stopped watching. The next read or write reports the cause. */
        socket->armed = 0;
        events = UV_READABLE | UV_WRITABLE;
    }
    on_events(socket, events);
}

static bool is_paired(const Socket *socket) {
    return socket->fd < 0;
}

static int pair_events(const Socket *socket) {
    const Socket *peer = socket->peer;
    bool readable = socket->inbox.len || socket->sealed;
    bool writable = !peer || peer->sealed || peer->inbox.len < INBOX_BYTES;
    return socket->armed & ((readable ? UV_READABLE : 0) | (writable ? UV_WRITABLE : 0));
}

static void on_idle(uv_idle_t *idle) {
    on_events(idle->data, pair_events(idle->data));
}

/* Follows every change to either end. */
static void pair_update(Socket *socket) {
    Socket *ends[] = {socket, socket->peer};
    for (size_t i = 0; i < COUNT_OF(ends) && ends[i]; i++) {
        if (pair_events(ends[i])) {
            uv_idle_start(&ends[i]->idle, on_idle);
        } else {
            uv_idle_stop(&ends[i]->idle);
        }
    }
}

static ssize_t pair_write(Socket *socket, Slice bytes) {
    Socket *peer = socket->peer;
    if (!peer || peer->sealed) {
        errno = EPIPE;
        return -1;
    }
    bytes = slice_head(bytes, INBOX_BYTES - peer->inbox.len);
    buf_add(&peer->inbox, bytes);
    pair_update(socket);
    return (ssize_t)bytes.len;
}

static ssize_t pair_read(Socket *socket, char *into, size_t room, int flags) {
    Slice bytes = slice_head(buf_slice(&socket->inbox), room);
    if (!bytes.len) {
        errno = EAGAIN;
        return socket->sealed ? 0 : -1;
    }
    memcpy(into, bytes.data, bytes.len);
    buf_consume(&socket->inbox, flags & MSG_PEEK ? 0 : bytes.len);
    if (!socket->inbox.len) {
        buf_free(&socket->inbox);
    }
    pair_update(socket);
    return (ssize_t)bytes.len;
}

static int wanted_events(const Socket *socket) {
    bool reads = socket->on_readable || socket->readable.waiters.count;
    bool writes = socket->unsent.len || socket->writable.waiters.count;
    return (reads ? UV_READABLE : 0) | (writes ? UV_WRITABLE : 0);
}

static void arm(Socket *socket, int events) {
    if (events != socket->armed) {
        socket->armed = events;
        if (is_paired(socket)) {
            pair_update(socket);
        } else {
            uv_poll_start(&socket->poll, events, on_poll);
        }
    }
}

/* Returns how much the kernel took. After a failure, everything counts as taken. */
static size_t write_some(Socket *socket, Slice bytes) {
    ssize_t count = socket->write_errno ? -1
                    : is_paired(socket) ? pair_write(socket, bytes)
                                        : write(socket->fd, bytes.data, bytes.len);
    if (count >= 0) {
        return (size_t)count;
    }
    if (!socket->write_errno && errno != EAGAIN && errno != EINTR) {
        socket->write_errno = errno;
    }
    return socket->write_errno ? bytes.len : 0;
}

static void send_backlog(Socket *socket) {
    socket->sent += write_some(socket, slice_skip(buf_slice(&socket->unsent), socket->sent));
    if (socket->sent == socket->unsent.len) {
        buf_free(&socket->unsent);
        socket->sent = 0;
    } else if (socket->sent > socket->unsent.len / 2) {
        buf_consume(&socket->unsent, socket->sent);
        socket->sent = 0;
    }
}

static void on_events(Socket *socket, int events) {
    /* Reading stays armed between waits, as re-arming costs two system calls. */
    int keep = wanted_events(socket) & UV_READABLE;
    bool drained = false;
    if (events & UV_WRITABLE) {
        if (socket->unsent.len) {
            send_backlog(socket);
            drained = socket->unsent.len == 0;
        }
        cond_wake_all(&socket->writable);
    }
    if (events & UV_READABLE) {
        cond_wake_all(&socket->readable);
    }
    arm(socket, keep | wanted_events(socket));
    if (drained && socket->on_drained) {
        socket->on_drained(socket->drained_arg);
    }
    if ((events & UV_READABLE) && socket->on_readable) {
        socket->on_readable(socket->arg);
    }
}

Socket *socket_adopt(int fd) {
    Socket *socket = NEW(Socket);
    *socket = (Socket){.fd = fd, READ_BYTES};
    REQUIRE(uv_poll_init(uv_default_loop(), &socket->poll, fd) == 0);
    socket->poll.data = socket;
    return socket;
}

Socket *socket_pair(Socket **other) {
    Socket *ends[] = {NEW(Socket), NEW(Socket)};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        *ends[i] = (Socket){.fd = -1, READ_BYTES, .peer = ends[1 - i]};
        uv_idle_init(uv_default_loop(), &ends[i]->idle);
        ends[i]->idle.data = ends[i];
    }
    *other = ends[1];
    return ends[0];
}

void socket_shut(Socket *socket, int how) {
    if (!is_paired(socket)) {
        shutdown(socket->fd, how);
        return;
    }
    socket->sealed |= how != SHUT_WR;
    if (socket->peer) {
        socket->peer->sealed |= how != SHUT_RD;
    }
    pair_update(socket);
}

bool socket_peer_left(const Socket *socket) {
    return is_paired(socket) ? socket->sealed
                             : poll(&(struct pollfd){socket->fd, POLLRDHUP}, 1, 0) > 0;
}

void socket_set_read_size(Socket *socket, size_t bytes) {
    REQUIRE(bytes <= SOCKET_READ_MAX_BYTES);
    socket->read_bytes = bytes;
}

static void on_closed(uv_handle_t *handle) {
    free(handle->data);
}

void socket_close(Socket *socket) {
    if (!socket) {
        return;
    }
    REQUIRE(socket->readable.waiters.count == 0 && socket->writable.waiters.count == 0);
    socket->on_readable = NULL; /* on_drained may be what is closing the socket. */
    if (socket->peer) {
        socket_shut(socket, SHUT_RDWR);
        socket->peer->peer = NULL;
    }
    uv_close(&socket->handle, on_closed);
    if (!is_paired(socket)) {
        close(socket->fd);
    }
    buf_free(&socket->inbox);
    buf_free(&socket->unsent);
    if (socket->filter) {
        socket->filter->release(socket->filter_state);
    }
}

void socket_set_filter(Socket *socket, const SocketFilter *filter, void *state) {
    REQUIRE(!socket->filter);
    socket->filter = filter;
    socket->filter_state = state;
}

int socket_fd(const Socket *socket) {
    return socket->fd;
}

bool socket_wait_readable(Socket *socket, Deadline deadline, Error *err) {
    arm(socket, socket->armed | UV_READABLE);
    return cond_wait(&socket->readable, deadline, err);
}

bool socket_wait_writable(Socket *socket, Deadline deadline, Error *err) {
    arm(socket, socket->armed | UV_WRITABLE);
    return cond_wait(&socket->writable, deadline, err);
}

void socket_on_readable(Socket *socket, SocketCallback *callback, void *arg) {
    socket->on_readable = callback;
    socket->arg = arg;
    arm(socket, wanted_events(socket));
}

void socket_on_drained(Socket *socket, SocketCallback *callback, void *arg) {
    socket->on_drained = callback;
    socket->drained_arg = arg;
}

static void send_wire(Socket *socket, Slice bytes) {
    if (bytes.len && socket->unsent.len == 0) {
        bytes = slice_skip(bytes, write_some(socket, bytes));
    }
    if (bytes.len) {
        buf_add(&socket->unsent, bytes);
        socket->write_errno = socket->unsent.overflowed ? ENOBUFS : socket->write_errno;
        arm(socket, socket->armed | UV_WRITABLE);
    }
}

static bool decode(Socket *socket, Slice wire, Buf *into, Error *err) {
    SCOPED(Buf) answer = {0};
    size_t before = into->len;
    socket->input_ended = !socket->filter->decode(socket->filter_state, wire, into, &answer, err);
    send_wire(socket, buf_slice(&answer));
    if (socket->input_ended) {
        /* What came before the end is delivered first; this makes the socket poll once more. */
        socket_shut(socket, SHUT_RD);
    }
    return !socket->input_ended || into->len > before;
}

ssize_t socket_receive_raw(Socket *socket, char *into, size_t room, int flags) {
    if (is_paired(socket)) {
        return pair_read(socket, into, room, flags);
    }
    /* A pipe cannot be read with recv. */
    return flags ? recv(socket->fd, into, room, flags) : read(socket->fd, into, room);
}

/* A reader that has nothing yet is given a pair's inbox itself, which saves two copies. */
static bool hand_inbox_over(Socket *socket, Buf *into) {
    Buf *inbox = &socket->inbox;
    if (socket->filter || into->len || into->limit || into->overflowed || !inbox->len ||
        inbox->len > socket->read_bytes) {
        return false;
    }
    buf_free(into);
    *into = *inbox;
    *inbox = (Buf){0};
    pair_update(socket);
    return true;
}

bool socket_receive(Socket *socket, Buf *into, Error *err) {
    if (hand_inbox_over(socket, into)) {
        return true;
    }
    /* Shared, since nothing waits here: a quiet peer's buffer stays as small as its input. */
    static char chunk[SOCKET_READ_MAX_BYTES];
    ssize_t count =
        socket->input_ended ? 0 : socket_receive_raw(socket, chunk, socket->read_bytes, 0);
    if (count == 0) {
        return fail_transient(err, ERR_CLOSED, "the connection was closed");
    }
    if (count < 0) {
        if (errno != EAGAIN && errno != EINTR) {
            return fail_transient(err, ERR_CLOSED, "%s", strerrordesc_np(errno));
        }
        return true;
    }
    Slice bytes = {chunk, (size_t)count};
    if (!socket->filter) {
        buf_add(into, bytes);
    } else if (!decode(socket, bytes, into, err)) {
        return false;
    }
    return !into->overflowed || fail(err, ERR_TOO_LARGE, "the peer sent too much");
}

bool socket_read(Socket *socket, Buf *into, Deadline deadline, Error *err) {
    /* Waiting first gives other fibers their turn, however fast the peer sends. */
    for (size_t before = into->len; into->len == before;) {
        if (!socket_wait_readable(socket, deadline, err) || !socket_receive(socket, into, err)) {
            return false;
        }
    }
    return true;
}

void socket_send(Socket *socket, Slice bytes) {
    if (!socket->filter) {
        send_wire(socket, bytes);
        return;
    }
    SCOPED(Buf) wire = {0};
    for (; bytes.len && !socket->write_errno; bytes = slice_skip(bytes, ENCODE_CHUNK_BYTES)) {
        buf_clear(&wire);
        Slice plain = slice_head(bytes, ENCODE_CHUNK_BYTES);
        if (!socket->filter->encode(socket->filter_state, plain, &wire)) {
            socket->write_errno = EPROTO;
        }
        send_wire(socket, buf_slice(&wire));
    }
}

size_t socket_backlog(const Socket *socket) {
    return socket->unsent.len - socket->sent;
}

bool socket_flush(Socket *socket, Deadline deadline, Error *err) {
    while (socket->unsent.len) {
        if (!socket_wait_writable(socket, deadline, err)) {
            return false;
        }
    }
    return !socket->write_errno ||
           fail_transient(err, ERR_CLOSED, "%s", strerrordesc_np(socket->write_errno));
}

bool socket_write(Socket *socket, Slice bytes, Deadline deadline, Error *err) {
    socket_send(socket, bytes);
    return socket_flush(socket, deadline, err);
}
