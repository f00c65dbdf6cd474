#include "common/http/guard.h"

#include "common/crypto/encoding.h"
#include "common/io/resolve.h"

#define LOOKUP_MS (10 * SECOND_MS)
/* For an address that is not the last to try. */
#define ATTEMPT_MS (3 * SECOND_MS)

static const char *first_set(Strings names) {
    EACH (name, names) {
        if (!text_empty(getenv(*name))) {
            return getenv(*name);
        }
    }
    return NULL;
}

static const char *login_of(const char *url, Arena *arena) {
    Slice rest = slice_of(url);
    rest = slice_skip(rest, slice_find(rest, S("://")) + S("://").len);
    Slice authority = slice_split(&rest, '/');
    SCOPED(Buf) plain = {0};
    SCOPED(Buf) encoded = {0};
    if (!slice_contains(authority, S("@")) ||
        !percent_decode(&plain, slice_split(&authority, '@'))) {
        return "";
    }
    base64_encode(&encoded, buf_slice(&plain));
    return arena_printf(arena, "Proxy-Authorization: Basic %s\r\n", buf_text(&encoded));
}

/* One that cannot be used fails its connections, since other calls may know how to use it. */
static Proxy proxy_from(Strings variables, Arena *arena) {
    const char *value = first_set(variables);
    if (!value) {
        return (Proxy){0};
    }
    Proxy proxy = {arena_printf(arena, "%s%s", strstr(value, "://") ? "" : "http://", value)};
    proxy.login = login_of(proxy.url, arena);
    if (!url_parse(proxy.url, arena, &proxy.parts, IGNORE_ERROR)) {
        proxy.fault = "the operator's proxy is not an http or https URL";
    }
    return proxy;
}

/* As libcurl reads it: a name covers those below it, and what makes no sense is skipped. */
static void read_unproxied(NetGuard *guard) {
    Arena *arena = &guard->arena;
    const char *value = first_set(STRINGS("no_proxy", "NO_PROXY"));
    Slice list = slice_of(value ? value : NEVER_PROXIED);
    if (slice_is(slice_trim(list), "*")) {
        guard->http_proxy = guard->https_proxy = (Proxy){0};
    }
    for (Slice item; (item = next_listed(&list)).len;) {
        slice_take_prefix(&item, S("*"));
        slice_take_prefix(&item, S("."));
        EACH (form, SLICES(item, slice_of(arena_printf(arena, "*.%.*s", SLICE_ARG(item))))) {
            Destinations one = {0};
            if (destinations_parse(*form, arena, &one, IGNORE_ERROR) && one.count) {
                *ARRAY_PUSH(arena, &guard->unproxied) = one.items[0];
            }
        }
    }
}

static bool read_pins(NetGuard *guard, Slice list, Error *err) {
    for (Slice item; (item = next_listed(&list)).len;) {
        Slice address = item;
        Slice name = slice_split(&address, '=');
        Pin *pin = ARRAY_PUSH(&guard->arena, &guard->pins);
        if (!ip_parse(address, &pin->ip) ||
            !(slice_is(name, "*") ||
              (pin->pattern = host_pattern_clean(name, &guard->arena, err)))) {
            return fail(err, ERR_INVALID, "OUTBOARD_HOSTS: \"%.*s\" is not NAME=ADDRESS",
                        SLICE_ARG(item));
        }
    }
    return true;
}

static void read_proxies(NetGuard *guard) {
    Arena *arena = &guard->arena;
    guard->http_proxy = proxy_from(STRINGS("http_proxy", "all_proxy", "ALL_PROXY"), arena);
    guard->https_proxy =
        proxy_from(STRINGS("https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"), arena);
    read_unproxied(guard);
}

bool guard_open(NetGuard *guard, const char *allowed, const char *pins, Error *err) {
    read_proxies(guard);
    if (!destinations_parse(slice_of(allowed), &guard->arena, &guard->allowed, err)) {
        return error_wrap(err, "OUTBOARD_PRIVATE_DESTINATIONS");
    }
    return read_pins(guard, slice_of(pins), err);
}

void guard_close(NetGuard *guard) {
    arena_free(&guard->arena);
}

static bool look_up(const NetGuard *guard, Address address, Deadline deadline, Arena *arena,
                    Ips *out, Error *err) {
    Ip ip;
    bool known = ip_parse(slice_of(address.host), &ip);
    EACH (pin, guard->pins) {
        if (!known && (!pin->pattern || host_pattern_covers(pin->pattern, 0, address))) {
            ip = pin->ip;
            known = true;
        }
    }
    if (known) {
        *ARRAY_PUSH(arena, out) = ip;
        return true;
    }
    return resolve_host(address.host, deadline_in(min_int(deadline_left_ms(deadline), LOOKUP_MS)),
                        arena, out, err);
}

static const Proxy *proxy_for(const NetGuard *guard, Address address, bool plain_http) {
    const Proxy *proxy = plain_http ? &guard->http_proxy : &guard->https_proxy;
    Ip ip;
    bool numeric = ip_parse(slice_of(address.host), &ip);
    return proxy->url && !destinations_cover(guard->unproxied, address, numeric ? &ip : NULL)
               ? proxy
               : NULL;
}

bool guard_find_route(const NetGuard *guard, Address address, bool plain_http, Deadline deadline,
                      Arena *arena, NetRoute *out, Error *err) {
    NetRoute route = {address, proxy_for(guard, address, plain_http)};
    Ips found = {0};
    /* Behind a proxy, it may be that only the proxy can resolve outside names. */
    if (!look_up(guard, address, deadline, arena, &found, err) &&
        !(route.proxy && error_is(err, ERR_NOT_FOUND))) {
        return false;
    }
    EACH (ip, found) {
        if (destination_check(guard->allowed, address, *ip, err)) {
            *ARRAY_PUSH(arena, &route.ips) = *ip;
        }
    }
    /* A proxy might pick any of them. */
    if (route.proxy ? route.ips.count < found.count : !route.ips.count) {
        return false;
    }
    if (route.proxy && route.proxy->fault) {
        return fail(err, ERR_INVALID, "%s", route.proxy->fault);
    }
    *out = route;
    return true;
}

static Socket *tunnel(const NetRoute *route, Buf *early, Deadline deadline, Error *err) {
    SCOPED(Arena) arena = {0};
    OWNED(Socket) socket = url_connect(&route->proxy->parts, deadline, err);
    const char *target = address_format(route->address, &arena);
    const char *request = arena_printf(&arena, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n", target,
                                       target, route->proxy->login);
    SCOPED(HttpIncoming) reply = {socket, early};
    bool replied = socket && socket_write(socket, slice_of(request), deadline, err) &&
                   http_incoming_head(&reply, true, deadline, err);
    bool refused = replied && reply.message.status / 100 != 2;
    if (refused) {
        fail(err, ERR_UNAVAILABLE, "it answered %d", reply.message.status);
    }
    if (!replied || refused) {
        return error_wrap_null(err, "the operator's proxy");
    }
    return STEAL(socket);
}

Socket *route_connect(const NetRoute *route, Buf *early, Deadline deadline, Error *err) {
    if (route->proxy) {
        return tunnel(route, early, deadline, err);
    }
    SCOPED(Arena) arena = {0};
    Socket *socket = NULL;
    for (size_t i = 0; !socket && i < route->ips.count; i++) {
        Address target = {ip_format(route->ips.items[i], &arena), route->address.port};
        socket =
            tcp_connect(target, i + 1 < route->ips.count ? deadline_in(ATTEMPT_MS) : deadline, err);
    }
    return socket;
}

Socket *url_connect_by_proxy(const UrlParts *url, Deadline deadline, Error *err) {
    SCOPED(NetGuard) guard = {0};
    read_proxies(&guard);
    NetRoute route = {url->address, proxy_for(&guard, url->address, !url->tls)};
    /* No tunnel is made through SOCKS, and a socket takes only one layer of TLS. */
    if (!route.proxy || route.proxy->fault || (route.proxy->parts.tls && url->tls)) {
        return url_connect(url, deadline, err);
    }
    SCOPED(Buf) early = {0};
    return url_secure(url, tunnel(&route, &early, deadline, err), deadline, err);
}
