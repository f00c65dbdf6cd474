/* WebSockets (RFC 6455), for either side, without extensions. */
#pragma once

#include "common/http/server.h"

#define WEBSOCKET_MESSAGE_MAX_BYTES MIB

typedef enum {
    WEBSOCKET_TEXT = 1,
    WEBSOCKET_BINARY = 2,
    WEBSOCKET_CLOSE = 8,
    WEBSOCKET_PING = 9,
    WEBSOCKET_PONG = 10,
} WebSocketOpcode;

/* Zero it, and then accept or connect. */
typedef struct {
    Socket *socket;
    Buf input;
    bool is_client;
    bool close_sent;
    int close_code; /* It is set if the peer's behaviour calls for more than a normal close. */
} WebSocket;

void websocket_free(WebSocket *websocket);
DEFINE_SCOPED(WebSocket, websocket_free)

/* Fails, saying what is missing, unless the request is a WebSocket's handshake. */
bool websocket_check_request(const HttpRequest *request, Error *err);
/* Answers one that has passed that check. */
void websocket_accept(WebSocket *websocket, HttpRequest *request);
/* Each of `headers` is "Name: value". If the server refuses, `refusal` gets its reply's body. */
bool websocket_connect(WebSocket *websocket, const char *url, Strings headers, Buf *refusal,
                       Deadline deadline, Error *err);

/* This never waits. Flush the socket to bound its backlog. */
void websocket_send(WebSocket *websocket, WebSocketOpcode opcode, Slice payload);
/* Replaces `message` with the next, answering pings meanwhile. Gives up after such a silence. */
bool websocket_read(WebSocket *websocket, Buf *message, bool *is_text, int64_t silence_ms,
                    Error *err);
/* Says goodbye, and waits a little for the peer to. Nobody else may be reading. */
void websocket_close(WebSocket *websocket);
