/* Which headers pass between a client and a sandbox. None of Outboard's credentials does. */
#pragma once

#include "common/http/server.h"

/* The start of the name of every cookie of Outboard's, after any __Host-. */
#define OWN_COOKIE_PREFIX "outboard_"
#define PREVIEW_COOKIE OWN_COOKIE_PREFIX "preview"

typedef struct {
    const char *host;        /* that the client asked for */
    const char *server_host; /* to send as Host */
    bool secure;
    bool by_proxy; /* a trusted one */
    bool hides_authorization;
} Forwarding;

/* The values of the cookies that may hold a pass. */
Slices headers_own_cookies(const HttpHeaders *headers, Arena *arena);
/* Appends the request's headers as the server should see them, but for those that frame it. */
void headers_to_server(HttpRequest *request, const Forwarding *forwarding, Buf *out);
/* Sets the reply's on the coming response, likewise. */
void headers_to_client(HttpRequest *request, const HttpHeaders *reply);
