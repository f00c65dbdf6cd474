/* Which headers pass between a client and a sandbox. None of Outboard's credentials does. */
#pragma once

#include "services/gateway/http/browser.h"

#define PREVIEW_COOKIE OWN_COOKIE_PREFIX "preview"

typedef struct {
    const char *host; /* The client asked for this one. */
    bool secure;
    bool by_proxy; /* It came through a trusted proxy. */
    bool hides_authorization;
} Forwarding;

/* Lists the values of the cookies that may hold a PreviewToken. */
Slices headers_own_cookies(const HttpHeaders *headers, Arena *arena);
/* Appends the request's headers as the server should see them, but for those that frame it. */
void headers_to_server(HttpRequest *request, const Forwarding *forwarding, Buf *out);
/* Sets the reply's on the coming response, likewise. */
void headers_to_client(HttpRequest *request, const HttpHeaders *reply);
