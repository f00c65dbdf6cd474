/*
 * Connections to places that a user or a sandbox has chosen. A name is resolved once, and only
 * the addresses that pass common/io/destination.h are dialled.
 */
#pragma once

#include "common/http/dial.h"
#include "common/io/destination.h"

typedef struct {
    const char *url;   /* It is NULL if there is no proxy. */
    const char *fault; /* It says why the proxy cannot be used, or is NULL. */
    UrlParts parts;
    const char *login; /* It is a whole header line, or empty. */
} Proxy;

/* A name's address, in place of what DNS says. */
typedef struct {
    const char *pattern; /* NULL matches every name. */
    Ip ip;
} Pin;

typedef struct NetGuard {
    Destinations allowed;
    ARRAY(Pin) pins;
    Proxy http_proxy;
    Proxy https_proxy;
    Destinations unproxied;
    Arena arena;
} NetGuard;

/*
 * Fills in a zeroed NetGuard from OUTBOARD_PRIVATE_DESTINATIONS and OUTBOARD_HOSTS, whose values
 * these are, and from the environment's http_proxy, https_proxy, all_proxy and no_proxy.
 */
bool guard_open(NetGuard *guard, const char *allowed, const char *pins, Error *err);
void guard_close(NetGuard *guard);
DEFINE_SCOPED(NetGuard, guard_close)

/* How an address that has passed is reached. */
typedef struct {
    Address address;
    const Proxy *proxy; /* If set, it is given the name, and resolves that again. */
    Ips ips;
} NetRoute;

/* `plain_http` picks the proxy. A refusal is ERR_PRIVATE_ADDRESS. */
bool guard_find_route(const NetGuard *guard, Address address, bool plain_http, Deadline deadline,
                      Arena *arena, NetRoute *out, Error *err);
/* Through a proxy, this asks for a tunnel. What has come from the far end is added to `early`. */
Socket *route_connect(const NetRoute *route, Buf *early, Deadline deadline, Error *err);

/* Connects to the operator's own URL, unguarded, through any proxy that the environment names. */
Socket *url_connect_by_proxy(const UrlParts *url, Deadline deadline, Error *err);
