/*
 * Relays one request to a server in a sandbox, and its reply back, both as they come. The reply is
 * parsed and framed anew, so that a hostile server cannot answer the client's next request too.
 */
#pragma once

#include "services/gateway/previews/headers.h"

/* It has responded unless it fails. After an upgrade, it returns when either side closes. */
bool proxy_relay(HttpRequest *request, Socket *server, const Forwarding *forwarding, Error *err);
