/*
 * A non-blocking descriptor on the loop: a socket, a pipe, or anything else that polls. Or else one
 * end of a pair that lives in memory, for joining two parts of a process.
 *
 * A fiber can read and write it directly. Without one, socket_send queues what the kernel will
 * not take yet, and socket_on_readable reports input; so an idle peer costs no stack.
 */
#pragma once

#include "common/base/buf.h"
#include "common/io/fiber.h"

#include <sys/socket.h>

#define SOCKET_READ_MAX_BYTES (256 * KIB)

typedef struct Socket Socket;
typedef void SocketCallback(void *arg);

/* Takes ownership of `fd`. */
Socket *socket_adopt(int fd);
/* Returns one of two sockets that are connected to each other. They have no descriptors. */
Socket *socket_pair(Socket **other);
/* Drops unsent bytes. No fiber may be waiting on the socket. */
void socket_close(Socket *socket);
DEFINE_OWNED(Socket, socket_close)
/* It is -1 for one of a pair. */
int socket_fd(const Socket *socket);
/* Works as shutdown(2) does. */
void socket_shut(Socket *socket, int how);
/* Whether the peer will send no more. There may still be input to read. */
bool socket_peer_left(const Socket *socket);
/* Sets the most that one read takes, for a socket that carries many streams. */
void socket_set_read_size(Socket *socket, size_t bytes);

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
/* Works as recv(2) does, beneath any filter. The only flag is MSG_PEEK. */
ssize_t socket_receive_raw(Socket *socket, char *into, size_t room, int flags);
/* Waits until something has arrived. */
bool socket_read(Socket *socket, Buf *into, Deadline deadline, Error *err);

/* This never waits, so the caller bounds the backlog. A failure shows at the next flush or read. */
void socket_send(Socket *socket, Slice bytes);
size_t socket_backlog(const Socket *socket);
/* Calls back, off any fiber, each time a backlog has gone. */
void socket_on_drained(Socket *socket, SocketCallback *callback, void *arg);
/* Waits until the backlog is gone. */
bool socket_flush(Socket *socket, Deadline deadline, Error *err);
bool socket_write(Socket *socket, Slice bytes, Deadline deadline, Error *err);
