/*
 * A non-blocking descriptor on the loop: a socket, a pipe, or anything else that polls.
 *
 * A fiber can read and write it directly. Without one, socket_send queues what the kernel will
 * not take yet, and socket_on_readable reports input; so an idle peer costs no stack.
 */
#pragma once

#include "common/base/buf.h"
#include "common/io/fiber.h"

typedef struct Socket Socket;
typedef void SocketCallback(void *arg);

/* Takes ownership of `fd`. */
Socket *socket_adopt(int fd);
/* Drops unsent bytes. No fiber may be waiting on the socket. */
void socket_close(Socket *socket);
DEFINE_OWNED(Socket, socket_close)
int socket_fd(const Socket *socket);

/* What stands between a socket's user and the wire, such as TLS. */
typedef struct {
    bool (*encode)(void *state, Slice plain, Buf *wire);
    /* It must hold back nothing that it can decode. `answer` goes to the peer as it is. */
    bool (*decode)(void *state, Slice wire, Buf *plain, Buf *answer, Error *err);
    void (*release)(void *state);
} SocketFilter;

/* Applies to all that is sent and received from now on. The socket takes `state`. */
void socket_set_filter(Socket *socket, const SocketFilter *filter, void *state);

bool socket_wait_readable(Socket *socket, Deadline deadline, Error *err);
bool socket_wait_writable(Socket *socket, Deadline deadline, Error *err);
/* Calls back, off any fiber, for as long as there is input or its end. NULL stops that. */
void socket_on_readable(Socket *socket, SocketCallback *callback, void *arg);

/* Appends what has arrived, which may be nothing. The end of input is ERR_CLOSED. */
bool socket_receive(Socket *socket, Buf *into, Error *err);
/* Waits until something has. */
bool socket_read(Socket *socket, Buf *into, Deadline deadline, Error *err);

/* This never waits, so the caller bounds the backlog. A failure shows at the next flush or read. */
void socket_send(Socket *socket, Slice bytes);
size_t socket_backlog(const Socket *socket);
/* Calls back, off any fiber, each time a backlog has gone. */
void socket_on_drained(Socket *socket, SocketCallback *callback, void *arg);
/* Waits until the backlog is gone. */
bool socket_flush(Socket *socket, Deadline deadline, Error *err);
bool socket_write(Socket *socket, Slice bytes, Deadline deadline, Error *err);
