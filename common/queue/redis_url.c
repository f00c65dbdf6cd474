#include "common/queue/redis_url.h"

#include "common/crypto/encoding.h"

#include <string.h>

static const char *decoded(Slice text, Arena *arena) {
    SCOPED(Buf) plain = {0};
    return arena_text(arena, percent_decode(&plain, text) ? buf_slice(&plain) : text);
}

bool redis_url_parse(const char *text, Arena *arena, RedisUrl *out, Error *err) {
    Slice rest = slice_of(text);
    bool tls = slice_take_prefix(&rest, S("rediss://"));
    bool valid = tls || slice_take_prefix(&rest, S("redis://"));
    const char *at = strrchr(rest.data, '@');
    Slice password = slice_head(rest, at ? (size_t)(at - rest.data) : 0);
    rest = at ? slice_of(at + 1) : rest;
    Slice user = slice_contains(password, S(":")) ? slice_split(&password, ':') : S("");
    Slice host = slice_split(&rest, '/');
    if (!slice_contains(host, S(":")) || slice_ends_with(host, S("]"))) {
        host = slice_of(arena_printf(arena, "%.*s:6379", SLICE_ARG(host)));
    }
    RedisUrl url = {.user = decoded(user, arena), .password = decoded(password, arena), .tls = tls};
    if (!valid || !address_parse(host, arena, &url.address, err) ||
        (rest.len && !slice_to_int(rest, &url.database)) || url.database < 0) {
        return fail(
            err, ERR_INVALID,
            "is not of the form redis://USER:PASSWORD@HOST:PORT/DATABASE (rediss:// for TLS)");
    }
    *out = url;
    return true;
}
