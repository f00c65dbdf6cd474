/*
 * A connection's HTTP/1.1 requests, one after another. Each is written anew, so that the server
 * cannot read it otherwise than the broker has. If the connection is intercepted, secrets are put
 * into the requests and taken out of the replies.
 */
#pragma once

#include "common/io/socket.h"
#include "services/driver/broker/egress.h"
#include "services/driver/broker/swap.h"

void exchange_serve(Connection *connection);
/* Answers the first request with `cause`, and passes nothing on. */
void exchange_refuse(Connection *connection, int status, const Error *cause);

/* Moves what may go on from `input` to `out`. False closes the connection. It may wait. */
typedef bool PipeFilter(void *arg, Buf *input, Buf *out);

typedef struct {
    Socket *socket;
    Buf *input;         /* It holds what has been read from the socket already. */
    PipeFilter *filter; /* If set, it filters what this end sends. */
    void *arg;
} PipeEnd;

/* Passes bytes both ways. Returns once either has closed, and what it sent has been passed on; or
 * when cancelled. */
void pipe_join(PipeEnd one, PipeEnd other);

/* The rest is shared by exchange.c, request.c and reply.c. */

/* The longest that either side may be silent in the middle of a message. */
#define SILENCE_MS HOUR_MS

/* An exchange is one request and its reply. */
typedef struct {
    Connection *connection;
    ReplyScrubber *reply_scrubber; /* It is NULL unless the connection is intercepted. */
    HttpIncoming request;
    Swap swap;
    size_t uses_noted;
    bool swaps_body;
    Buf held;        /* swap_body keeps bytes back here. */
    bool may_repeat; /* It went to a server that was taken over, which may have been leaving. */
    Buf sent;        /* If so, this is the whole request. */
    bool upgrades;
    bool sends_chunks;
    bool request_sent;
    HttpIncoming reply;
    bool reply_begun;
    bool closes; /* The client's connection ends with this reply. */
} Exchange;

/* Sends the head, and perhaps the body with it. */
bool request_begin(Exchange *exchange, Error *err);
bool request_finish(Exchange *exchange, Error *err);
/* Once its head has been read. */
bool reply_pass(Exchange *exchange, Error *err);

/* Whether a header is one of `names`, which are separated by spaces. */
bool header_among(const HttpHeader *header, const char *names);
/* Whether it is only about the connection that it came on. */
bool header_is_local(const HttpHeader *header);
/* An empty piece sends nothing, unless it is the last. */
bool send_piece(Socket *socket, Slice piece, bool chunked, bool last, Error *err);
