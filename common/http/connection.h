/* What server.c and response.c share. */
#pragma once

#include "common/http/server.h"

struct HttpConnection {
    HttpServer *server;
    ListNode node;
    Fiber *fiber;
    Socket *socket; /* NULL once detached */
    Buf input;
    bool idle;    /* between requests */
    bool closing; /* the current response is the last */
    /* Of the current request. */
    HttpParser *parser;
    Buf response_headers;
    bool continued; /* the client has been told to send its body */
    bool chunking;
};
