/* What exchange.c, request.c and reply.c share. */
#pragma once

#include "services/driver/broker/connection.h"
#include "services/driver/broker/swap.h"

/* The longest that either side may be silent in the middle of a message. */
#define SILENCE_MS HOUR_MS

/* One request and its reply. */
typedef struct {
    Connection *connection;
    Cipher *cipher; /* NULL unless the connection is intercepted */
    HttpIncoming request;
    Swap swap;
    size_t sightings_noted;
    bool swaps_body;
    Buf held; /* by swap_body */
    bool upgrades;
    bool sends_chunks;
    bool request_sent;
    HttpIncoming reply;
    bool reply_begun;
    bool closes; /* the client's connection ends with this reply */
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
