#include "proto/api/preview.h"

#include <ctype.h>

#define SESSION_PREFIX "ses"
#define LABEL_MAX_BYTES 63

Strings preview_ports(Strings asked, Arena *arena) {
    Strings ports = {0};
    strings_extend(arena, &ports, STRINGS("3000", "5173", "4321", "8000"));
    strings_extend(arena, &ports, asked);
    return ports;
}

bool preview_port_listed(Strings asked, Slice port) {
    SCOPED(Arena) arena = {0};
    Strings ports = preview_ports(asked, &arena);
    EACH (listed, ports) {
        if (slice_is(port, *listed)) {
            return true;
        }
    }
    return false;
}

static Slice authority_of(const char *base) {
    return slice_skip(slice_of(base), slice_find(slice_of(base), S("://")) + S("://").len);
}

const char *preview_origin(const char *base, const char *session, Slice port, Arena *arena) {
    Slice authority = authority_of(base);
    Slice unique = slice_of(session);
    slice_take_prefix(&unique, S(SESSION_PREFIX "_"));
    return arena_printf(arena, "%.*s%.*s-" SESSION_PREFIX "-%.*s.%s", (int)(authority.data - base),
                        base, SLICE_ARG(port), SLICE_ARG(unique), authority.data);
}

Slice preview_domain(const char *base) {
    Slice authority = authority_of(base);
    return slice_split(&authority, ':');
}

bool preview_name_parse(const char *base, Slice host, Arena *arena, PreviewName *out) {
    if (!host.len || !isdigit((unsigned char)host.data[0])) {
        return false;
    }
    Slice domain = slice_of(arena_lower(arena, slice_split(&host, ':')));
    slice_take_suffix(&domain, S("."));
    Slice label = slice_split(&domain, '.');
    int64_t port = 0;
    if (label.len > LABEL_MAX_BYTES || !slice_equal(domain, preview_domain(base)) ||
        !slice_to_int(slice_split(&label, '-'), &port) || port < 1 || port > UINT16_MAX ||
        !slice_take_prefix(&label, S(SESSION_PREFIX "-")) || !label.len ||
        !slice_is_word(label, "")) {
        return false;
    }
    *out = (PreviewName){arena_printf(arena, SESSION_PREFIX "_%.*s", SLICE_ARG(label)), port};
    return true;
}
