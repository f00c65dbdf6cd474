/* One TCP connection out of a sandbox. */
#pragma once

#include "common/io/mux.h"
#include "services/driver/broker/gate.h"

/* A MuxServe for a guest's STREAM_OUTWARD, whose argument is the sandbox's Gate. */
bool connection_serve(void *gate, MuxStream *stream, Slice request, Error *err);

/* The rest is for the files of `exchange`. */

#define ERR_OTHER_SERVER "other_server"

typedef struct {
    Gate *gate;
    Passage passage;
    NetRoute route;
    Socket *client;
    Buf from_client;
    Socket *server; /* NULL until it is dialled */
    Buf from_server;
    bool asks_proxy; /* `server` is the operator's proxy, which is sent plain HTTP requests */
    bool inspected;  /* the client's first bytes have been looked at */
    Arena arena;
} Connection;

/* Replaces `server`. If the connection is intercepted, this verifies it too. */
bool connection_dial(Connection *connection, Error *err);
/* Notes a refusal, for the reason that `cause` has as its code. */
void connection_deny(Connection *connection, const Error *cause);
