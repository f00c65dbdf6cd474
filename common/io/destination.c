#include "common/io/destination.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <limits.h>
#include <string.h>

#define IP_BITS 128
#define V4_BITS 32
#define V4_OFFSET 12
#define LABEL_MAX_BYTES 63

#define V4(a, b, c, d, bits) {{[10] = 0xff, 0xff, a, b, c, d}}, IP_BITS - V4_BITS + (bits)
#define V6(bits, ...) {{__VA_ARGS__}}, (bits)

/* These follow IANA's registries of special-purpose addresses. The first row that fits decides. */
static const struct {
    Ip network;
    int64_t bits;
    const char *kind;
} RANGES[] = {
    {V4(0, 0, 0, 0, 8), "reserved"},
    {V4(10, 0, 0, 0, 8), "private"},
    {V4(100, 64, 0, 0, 10), "private"},
    {V4(127, 0, 0, 0, 8), "loopback"},
    {V4(168, 63, 129, 16, 32), "private"}, /* in Azure, the machine's own host */
    {V4(169, 254, 0, 0, 16), "link-local"},
    {V4(172, 16, 0, 0, 12), "private"},
    {V4(192, 0, 0, 0, 24), "reserved"},
    {V4(192, 0, 2, 0, 24), "reserved"},
    {V4(192, 88, 99, 0, 24), "reserved"},
    {V4(192, 168, 0, 0, 16), "private"},
    {V4(198, 18, 0, 0, 15), "reserved"},
    {V4(198, 51, 100, 0, 24), "reserved"},
    {V4(203, 0, 113, 0, 24), "reserved"},
    {V4(224, 0, 0, 0, 4), "multicast"},
    {V4(240, 0, 0, 0, 4), "reserved"},
    {V4(0, 0, 0, 0, 0), NULL},
    {V6(128, [15] = 1), "loopback"},
    {V6(7, 0xfc), "private"},
    {V6(10, 0xfe, 0x80), "link-local"},
    {V6(8, 0xff), "multicast"},
    {V6(23, 0x20, 0x01), "reserved"}, /* Teredo is in here */
    {V6(32, 0x20, 0x01, 0x0d, 0xb8), "reserved"},
    {V6(16, 0x20, 0x02), "reserved"}, /* 6to4 */
    {V6(20, 0x3f, 0xff), "reserved"},
    {V6(3, 0x20), NULL},
};

static const Ip MAPPED = {{[10] = 0xff, 0xff}};
static const Ip NAT64 = {{0x00, 0x64, 0xff, 0x9b}};

static bool within(Ip ip, Ip network, int64_t bits) {
    size_t whole = (size_t)bits / CHAR_BIT;
    int rest = (int)bits % CHAR_BIT;
    return memcmp(ip.bytes, network.bytes, whole) == 0 &&
           (!rest || (ip.bytes[whole] ^ network.bytes[whole]) >> (CHAR_BIT - rest) == 0);
}

static bool is_v4(Ip ip) {
    return within(ip, MAPPED, IP_BITS - V4_BITS);
}

bool ip_parse(Slice text, Ip *out) {
    if (slice_starts_with(text, S("[")) && slice_take_suffix(&text, S("]"))) {
        text = slice_skip(text, 1);
    }
    char copy[INET6_ADDRSTRLEN];
    snprintf(copy, sizeof copy, "%.*s", SLICE_ARG(text));
    Ip ip = MAPPED;
    if (strlen(copy) != text.len || (inet_pton(AF_INET, copy, ip.bytes + V4_OFFSET) != 1 &&
                                     inet_pton(AF_INET6, copy, ip.bytes) != 1)) {
        return false;
    }
    *out = ip;
    return true;
}

const char *ip_format(Ip ip, Arena *arena) {
    char *text = arena_alloc(arena, INET6_ADDRSTRLEN);
    return is_v4(ip) ? inet_ntop(AF_INET, ip.bytes + V4_OFFSET, text, INET6_ADDRSTRLEN)
                     : inet_ntop(AF_INET6, ip.bytes, text, INET6_ADDRSTRLEN);
}

const char *ip_kind(Ip ip) {
    if (within(ip, NAT64, IP_BITS - V4_BITS)) {
        memcpy(ip.bytes, MAPPED.bytes, V4_OFFSET);
    }
    for (size_t i = 0; i < COUNT_OF(RANGES); i++) {
        if (within(ip, RANGES[i].network, RANGES[i].bits)) {
            return RANGES[i].kind;
        }
    }
    return "reserved";
}

const char *host_clean(Slice text, Arena *arena) {
    slice_take_suffix(&text, S("."));
    if (!text.len || text.len > HOST_MAX_BYTES || slice_ends_with(text, S("."))) {
        return NULL;
    }
    EACH_PART (label, text, '.') {
        if (!label.len || label.len > LABEL_MAX_BYTES || !slice_is_word(label, "-_")) {
            return NULL;
        }
    }
    return arena_lower(arena, text);
}

/* Takes :PORT off the end, if it is there. A bare IPv6 address has none. */
static bool take_port(Slice *text, int64_t *port) {
    const char *colon = text->len ? memrchr(text->data, ':', text->len) : NULL;
    Slice before = slice_head(*text, colon ? (size_t)(colon - text->data) : 0);
    *port = 0;
    if (!colon || (slice_contains(before, S(":")) && !slice_ends_with(before, S("]")) &&
                   !slice_contains(before, S("/")))) {
        return true;
    }
    bool valid = slice_to_int(slice_skip(*text, before.len + 1), port);
    *text = before;
    return valid && *port > 0 && *port <= UINT16_MAX;
}

const char *host_pattern_clean(Slice text, Arena *arena, Error *err) {
    Slice name = slice_trim(text);
    bool wild = slice_take_prefix(&name, S("*."));
    int64_t port = 0;
    const char *host = take_port(&name, &port) ? host_clean(name, arena) : NULL;
    if (!host) {
        return fail_null(
            err, ERR_INVALID,
            "\"%.*s\" is not a host such as example.com, *.example.com or example.com:8443",
            SLICE_ARG(slice_head(text, HOST_MAX_BYTES)));
    }
    return arena_printf(arena, "%s%s%s%s", wild ? "*." : "", host, port ? ":" : "",
                        port ? SLICE_INT(port).data : "");
}

bool host_pattern_covers(const char *pattern, int64_t implied_port, Address address) {
    Slice rest = slice_of(pattern);
    Slice name = slice_split(&rest, ':');
    Slice host = slice_of(address.host);
    int64_t port = implied_port;
    slice_to_int(rest, &port);
    if (port && port != address.port) {
        return false;
    }
    return slice_take_prefix(&name, S("*"))
               ? slice_ends_with(host, name) && !ip_parse(host, &(Ip){0})
               : slice_equal(host, name);
}

Slice next_listed(Slice *list) {
    size_t len = 0;
    while (len < list->len) {
        if (list->data[len] != ',' && !isspace((unsigned char)list->data[len])) {
            len++;
        } else if (len == 0) {
            *list = slice_skip(*list, 1);
        } else {
            break;
        }
    }
    Slice item = slice_head(*list, len);
    *list = slice_skip(*list, len);
    return item;
}

static bool range_parse(Slice text, Destination *out) {
    if (!take_port(&text, &out->port)) {
        return false;
    }
    bool has_bits = slice_contains(text, S("/"));
    Slice address = slice_split(&text, '/');
    int64_t width = slice_contains(address, S(":")) ? IP_BITS : V4_BITS;
    int64_t bits = width;
    if (!ip_parse(address, &out->network) || (has_bits && !slice_to_int(text, &bits)) || bits < 0 ||
        bits > width) {
        return false;
    }
    out->prefix_bits = IP_BITS - width + bits;
    return true;
}

bool destinations_parse(Slice list, Arena *arena, Destinations *out, Error *err) {
    Destinations destinations = {0};
    for (Slice item; (item = next_listed(&list)).len;) {
        Destination *destination = ARRAY_PUSH(arena, &destinations);
        if (!range_parse(item, destination) &&
            !(destination->pattern = host_pattern_clean(item, arena, err))) {
            return fail(err, ERR_INVALID,
                        "\"%.*s\" is not a destination such as git.corp, *.corp:443, 10.1.2.3 or "
                        "10.0.0.0/8",
                        SLICE_ARG(item));
        }
    }
    *out = destinations;
    return true;
}

bool destinations_cover(Destinations destinations, Address address, const Ip *ip) {
    EACH (listed, destinations) {
        if (listed->pattern ? host_pattern_covers(listed->pattern, 0, address)
                            : ip && within(*ip, listed->network, listed->prefix_bits) &&
                                  (!listed->port || listed->port == address.port)) {
            return true;
        }
    }
    return false;
}

bool destination_check(Destinations allowed, Address address, Ip ip, Error *err) {
    const char *kind = ip_kind(ip);
    if (kind && !destinations_cover(allowed, address, &ip)) {
        return fail(err, ERR_PRIVATE_ADDRESS,
                    "%s has a %s address, which is refused unless the operator lists it in "
                    "OUTBOARD_PRIVATE_DESTINATIONS",
                    address.host, kind);
    }
    return true;
}
