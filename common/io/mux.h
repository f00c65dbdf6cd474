/*
 * Many byte streams over one connection, each with its own flow control.
 *
 * A stream joins a Socket on this side to a Socket on the other. A side reads its socket only
 * while it has credit, and gives credit only for what its socket has taken; so a slow reader
 * stalls its own stream alone, and a stream holds little more than a window on either side.
 * There is no half-close: when one socket's input ends, the other gets the rest and is closed.
 *
 * A Mux deals in whole packets, and leaves framing them to its owner. It trusts none of them.
 */
#pragma once

#include "common/io/socket.h"

#define MUX_WINDOW_BYTES (256 * KIB)
#define MUX_PACKET_MAX_BYTES (128 * KIB)

#define ERR_TOO_MANY_STREAMS "too_many_streams"

typedef struct Mux Mux;
typedef struct MuxStream MuxStream;

/* Runs on a fiber of its own. Either calls mux_accept, or fails with what the opener is told. */
typedef bool MuxServe(void *arg, MuxStream *stream, Slice request, Error *err);

typedef struct {
    void (*send)(void *arg, Slice packet); /* It must not wait. */
    MuxServe *serve;                       /* With NULL, the peer may open no streams. */
    void *arg;
    size_t streams_max; /* Each side may have opened this many. */
} MuxSpec;

Mux *mux_new(MuxSpec spec);
/* Ends every stream, and fails every opening with `cause`. Never waits. */
void mux_break(Mux *mux, const Error *cause);
/* Breaks it, and waits for the fibers that are opening or serving streams, if there are any. */
void mux_free(Mux *mux);
DEFINE_OWNED(Mux, mux_free)

/* A failure means that the peer has broken the protocol. */
bool mux_receive(Mux *mux, Slice packet, Error *err);

/* Returns this side's end of a new stream.  */
Socket *mux_open(Mux *mux, Slice request, Deadline deadline, Error *err);
/* Opens a stream whose end on this side is `socket`, which it takes whatever happens. */
bool mux_join(Mux *mux, Slice request, Socket *socket, Deadline deadline, Error *err);

/* Joins the stream to `socket`, which it takes. The stream may outlast the serving fiber. */
void mux_accept(MuxStream *stream, Socket *socket);
/* Waits for traffic, and returns how many bytes have passed either way; 0 once it has ended. */
size_t mux_await_traffic(MuxStream *stream);
