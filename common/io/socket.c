#include "common/io/socket.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>
#include <uv.h>

#define READ_CHUNK_BYTES (64 * KIB)
#define ENCODE_CHUNK_BYTES (64 * KIB)

struct Socket {
    uv_poll_t poll;
    int fd;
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
};

static void on_poll(uv_poll_t *poll, int status, int events);

static int wanted_events(const Socket *socket) {
    bool reads = socket->on_readable || socket->readable.waiters.count;
    bool writes = socket->unsent.len || socket->writable.waiters.count;
    return (reads ? UV_READABLE : 0) | (writes ? UV_WRITABLE : 0);
}

static void arm(Socket *socket, int events) {
    if (events != socket->armed) {
        socket->armed = events;
        uv_poll_start(&socket->poll, events, on_poll);
    }
}

/* Returns how much the kernel took. After a failure, everything counts as taken. */
static size_t write_some(Socket *socket, Slice bytes) {
    ssize_t count = socket->write_errno ? -1 : write(socket->fd, bytes.data, bytes.len);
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

static void on_poll(uv_poll_t *poll, int status, int events) {
    Socket *socket = poll->data;
    if (status < 0) {
        /* libuv has stopped watching. The next read or write reports the cause. */
        socket->armed = 0;
        events = UV_READABLE | UV_WRITABLE;
    }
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
    socket->fd = fd;
    REQUIRE(uv_poll_init(uv_default_loop(), &socket->poll, fd) == 0);
    socket->poll.data = socket;
    return socket;
}

static void on_closed(uv_handle_t *poll) {
    free(poll->data);
}

void socket_close(Socket *socket) {
    if (!socket) {
        return;
    }
    REQUIRE(socket->readable.waiters.count == 0 && socket->writable.waiters.count == 0);
    socket->on_readable = NULL; /* on_drained may be what is closing the socket. */
    uv_close((uv_handle_t *)&socket->poll, on_closed);
    close(socket->fd);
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
        shutdown(socket->fd, SHUT_RD);
    }
    return !socket->input_ended || into->len > before;
}

bool socket_receive(Socket *socket, Buf *into, Error *err) {
    /* Shared, since nothing waits here: a quiet peer's buffer stays as small as its input. */
    static char chunk[READ_CHUNK_BYTES];
    ssize_t count = socket->input_ended ? 0 : read(socket->fd, chunk, sizeof chunk);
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
