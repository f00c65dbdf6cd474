#include "services/gateway/core/site.h"

#include "common/http/dial.h"
#include "services/shared/tunnel.h"

#include <arpa/inet.h>
#include <inttypes.h>

#define IPV4_BITS 32
#define IPV6_BITS 128

static bool network_parse(Slice text, IpNetwork *out) {
    SCOPED(Arena) arena = {0};
    const char *host = arena_text(&arena, slice_split(&text, '/'));
    bool is_v6 = slice_contains(slice_of(host), S(":"));
    int64_t most = is_v6 ? IPV6_BITS : IPV4_BITS;
    int64_t bits = most;
    if ((text.len && !slice_to_int(text, &bits)) || bits < 0 || bits > most) {
        return false;
    }
    out->bits = bits + IPV6_BITS - most;
    return inet_pton(AF_INET6, is_v6 ? host : arena_printf(&arena, "::ffff:%s", host),
                     &out->address) == 1;
}

static bool load_proxies(Site *site, const char *list, Arena *arena, Error *err) {
    for (Slice rest = slice_of(list); rest.len;) {
        EACH_PART (word, slice_split(&rest, ','), ' ') {
            if (word.len && !network_parse(word, ARRAY_PUSH(arena, &site->proxies))) {
                return fail(err, ERR_INVALID,
                            "OUTBOARD_TRUSTED_PROXIES: \"%.*s\" is not an IP address, or a network "
                            "such as 10.0.0.0/8",
                            SLICE_ARG(word));
            }
        }
    }
    return true;
}

/* The domain may bring its own scheme and port; else they are those of the public URL. */
static bool load_base(Site *site, const char *setting, const UrlParts *public_url, Arena *arena,
                      Error *err) {
    Slice rest = slice_of(arena_lower(arena, slice_of(setting)));
    bool https = slice_take_prefix(&rest, S("https://"));
    bool has_scheme = https || slice_take_prefix(&rest, S("http://"));
    site->secure = has_scheme ? https : public_url->tls;
    int64_t usual_port = site->secure ? 443 : 80;
    int64_t port = has_scheme ? usual_port : public_url->address.port;
    slice_take_prefix(&rest, S("*"));
    slice_take_prefix(&rest, S("."));
    slice_take_suffix(&rest, S("/"));
    Slice domain = slice_split(&rest, ':');
    slice_take_suffix(&domain, S("."));
    if (!domain.len || !slice_is_word(domain, ".-") || (rest.len && !slice_to_int(rest, &port)) ||
        port < 1 || port > UINT16_MAX) {
        return fail(err, ERR_INVALID,
                    "OUTBOARD_PREVIEW_DOMAIN: \"%s\" is not a domain, such as preview.example.com",
                    setting);
    }
    site->preview_base =
        arena_printf(arena, "%s://%.*s%s", site->secure ? "https" : "http", SLICE_ARG(domain),
                     port == usual_port ? "" : arena_printf(arena, ":%" PRId64, port));
    return true;
}

static const char *own_url(const Settings *settings, int64_t port, Arena *arena) {
    Address own = {0};
    address_parse(slice_of(settings->listen), arena, &own, IGNORE_ERROR);
    bool any =
        text_empty(own.host) || text_equal(own.host, "0.0.0.0") || text_equal(own.host, "::");
    return arena_printf(arena, "http://%s",
                        address_format((Address){any ? "127.0.0.1" : own.host, port}, arena));
}

bool site_load(Site *site, const Settings *settings, int64_t port, Arena *arena, Error *err) {
    UrlParts public_url;
    site->url = *settings->public_url ? settings->public_url : own_url(settings, port, arena);
    if (!url_parse(site->url, arena, &public_url, err)) {
        return error_wrap(err, "%s",
                          *settings->public_url ? "OUTBOARD_PUBLIC_URL" : "OUTBOARD_LISTEN");
    }
    site->https = public_url.tls;
    site->origin =
        arena_printf(arena, "%s://%s", site->https ? "https" : "http", public_url.authority);
    site->key = random_digest();
    return load_base(site, settings->preview_domain, &public_url, arena, err) &&
           load_proxies(site, settings->trusted_proxies, arena, err) &&
           (!*settings->tunnel_key || tunnel_key_parse(settings, &site->key, err));
}

static bool network_holds(const IpNetwork *network, const struct in6_addr *address) {
    for (int64_t bit = 0; bit < network->bits; bit++) {
        if ((network->address.s6_addr[bit / 8] ^ address->s6_addr[bit / 8]) & (0x80 >> (bit % 8))) {
            return false;
        }
    }
    return true;
}

bool site_trusts(const Site *site, const char *host) {
    IpNetwork peer;
    EACH (network, site->proxies) {
        if (network_parse(slice_of(host), &peer) && network_holds(network, &peer.address)) {
            return true;
        }
    }
    return false;
}

/*
 * Each proxy appends the address that it saw; whatever comes before a stranger's is their own word.
 */
const char *site_client(const Site *site, HttpRequest *request) {
    Strings hops = {0};
    EACH (header, request->message.headers) {
        bool forwarded = slice_is_any_case(slice_of(header->name), "X-Forwarded-For");
        for (Slice rest = slice_of(header->value); forwarded && site->proxies.count && rest.len;) {
            strings_add(&request->arena, &hops,
                        arena_text(&request->arena, slice_trim(slice_split(&rest, ','))));
        }
    }
    const char *client = http_client_host(request);
    IpNetwork parsed;
    while (hops.count && site_trusts(site, client) &&
           network_parse(slice_of(hops.items[hops.count - 1]), &parsed)) {
        client = hops.items[--hops.count];
    }
    return client;
}

Slice site_network(const char *host, Arena *arena) {
    IpNetwork peer = {0};
    network_parse(slice_of(host), &peer);
    size_t bytes =
        IN6_IS_ADDR_V4MAPPED(&peer.address) ? sizeof peer.address : sizeof peer.address / 2;
    return arena_copy(arena, (Slice){(const char *)&peer.address, bytes});
}
