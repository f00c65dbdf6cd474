/* Outboard's own cookies, and the checks that keep other sites from using them. */
#pragma once

#include "common/http/server.h"
#include "services/gateway/core/site.h"
#include "services/gateway/previews/headers.h"

#define SESSION_COOKIE OWN_COOKIE_PREFIX "session"
#define ATTEMPT_COOKIE OWN_COOKIE_PREFIX "attempt"

/* Empty if there is none, or more than one: a sibling host may have planted the other. */
Slice cookie_get(HttpRequest *request, const Site *site, const char *name);
/* A life of 0 removes it. */
void cookie_set(HttpRequest *request, const Site *site, const char *name, const char *value,
                int64_t life_s);

/* Whether a browser says that it is loading this as a whole page. */
bool request_is_navigation(const HttpMessage *message);
/*
 * Whether a browser that sent this was acting for one of our own pages. Anything that changes
 * something, or opens a WebSocket, must prove it; a read need only not say otherwise.
 */
bool request_is_own(const HttpMessage *message, const char *origin);
