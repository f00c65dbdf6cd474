/* Making connections and accepting them. */
#pragma once

#include "common/base/arena.h"
#include "common/io/socket.h"

typedef struct {
    const char *host;
    int64_t port;
} Address;

/* HOST:PORT, with an IPv6 host in brackets. */
bool address_parse(Slice text, Arena *arena, Address *out, Error *err);
const char *address_format(Address address, Arena *arena);

Socket *tcp_connect(Address address, Deadline deadline, Error *err);
/* Connects to 127.0.0.1, or else to ::1. That needs no look-up, and so no thread. */
Socket *loopback_connect(int64_t port, Deadline deadline, Error *err);
/* The address of this host from which `peer` is reached. Sends nothing. */
const char *local_host_toward(Address peer, Arena *arena, Error *err);
/* The peer's IP address, or "" if it has none. */
const char *peer_host(const Socket *socket, Arena *arena);
/* Has the kernel take about so much that it cannot send yet. What is in flight does not count. */
void tcp_limit_unsent(Socket *socket, int bytes);
/* Returns a listening descriptor, or -1. Port 0 in `*address` becomes the port chosen. */
int tcp_listen(Address *address, Error *err);

/* The socket file is `name` in `folder`, whose path may be of any length. */
Socket *unix_connect(const char *folder, const char *name, Error *err);
/* Returns a listening descriptor, or -1. Replaces the file, which only its owner may use. */
int unix_listen(const char *folder, const char *name, Error *err);

/* Waits for a connection, riding out a shortage of descriptors. NULL once cancelled. */
Socket *net_accept(Socket *listener);
