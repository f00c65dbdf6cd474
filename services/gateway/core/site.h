/* The addresses by which people and proxies reach this gateway. */
#pragma once

#include "common/crypto/hash.h"
#include "common/http/server.h"
#include "services/shared/settings.h"

#include <netinet/in.h>

/* IPv4 is kept as IPv6 maps it. */
typedef struct {
    struct in6_addr address;
    int64_t bits;
} IpNetwork;

typedef struct {
    const char *url;    /* It is the public URL, or else the address that is listened on. */
    const char *origin; /* It is that URL's, as a browser writes it. */
    bool https;
    const char *preview_base; /* proto/api/preview.h describes it. */
    bool secure;              /* Previews are reached by https. */
    Digest key;               /* It signs tokens, and is random if there are no tunnels. */
    ARRAY(IpNetwork) proxies;
} Site;

/* Fills in a zeroed Site. `port` is the one that the gateway listens on. */
bool site_load(Site *site, const Settings *settings, int64_t port, Arena *arena, Error *err);
/* Says whether that IP address is a proxy's, whose X-Forwarded headers are believed. */
bool site_trusts(const Site *site, const char *host);
/* Returns the IP address that a request came from, behind any such proxies. */
const char *site_client(const Site *site, HttpRequest *request);
/* Returns what all addresses of one customer have in common, which for IPv6 is 64 bits. */
Slice site_network(const char *host, Arena *arena);
