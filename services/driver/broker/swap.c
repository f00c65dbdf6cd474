#include "services/driver/broker/swap.h"

#include "common/crypto/encoding.h"

#include <ctype.h>

#define HTTPS_PORT 443
#define DECODINGS_MAX 3

/* Appends a value as it must be written there. False if it cannot be. */
typedef bool Escape(Buf *out, Slice value);

static bool is_listed(Strings list, const char *item) {
    EACH (listed, list) {
        if (slice_is_any_case(slice_of(*listed), item)) {
            return true;
        }
    }
    return false;
}

bool secret_is_brokered(const Secret *secret) {
    return text_equal(secret->delivery, DELIVERY_BROKER) && !text_empty(secret->placeholder);
}

bool secret_has_place(const Secret *secret, const char *place) {
    return secret->places.count ? is_listed(secret->places, place)
                                : text_equal(place, PLACE_HEADER);
}

bool secret_is_bound(const Secret *secret, Address address) {
    EACH (pattern, secret->hosts) {
        if (host_pattern_covers(*pattern, HTTPS_PORT, address)) {
            return secret_is_brokered(secret);
        }
    }
    return false;
}

bool keyring_binds(const Keyring *keyring, Address address) {
    EACH (secret, keyring->secrets) {
        if (secret_is_bound(secret, address)) {
            return true;
        }
    }
    return false;
}

static bool has_prefix(Slice path, Slice prefix) {
    slice_take_suffix(&prefix, S("/"));
    return slice_take_prefix(&path, prefix) && (!path.len || *path.data == '/');
}

/* Whether some server might take it for a path elsewhere, however often that server decodes it. */
static bool may_climb(Slice path) {
    SCOPED(Buf) text = {0};
    buf_add(&text, path);
    for (int i = 0; i < DECODINGS_MAX && slice_contains(buf_slice(&text), S("%")); i++) {
        SCOPED(Buf) decoded = {0};
        if (!percent_decode(&decoded, buf_slice(&text))) {
            return true;
        }
        buf_set(&text, buf_slice(&decoded));
    }
    path = buf_slice(&text);
    for (size_t i = 0; i < path.len; i++) {
        if (iscntrl((unsigned char)path.data[i])) {
            return true;
        }
    }
    return slice_contains(path, S("/..")) || slice_contains(path, S("\\")) ||
           slice_contains(path, S("%"));
}

/* Decoded too, since npm asks for /@scope/name as /@scope%2fname. */
static bool allows_path(const Secret *secret, Slice path) {
    SCOPED(Buf) decoded = {0};
    percent_decode(&decoded, path);
    EACH (prefix, secret->paths) {
        if (has_prefix(path, slice_of(*prefix)) ||
            has_prefix(buf_slice(&decoded), slice_of(*prefix))) {
            return !may_climb(path);
        }
    }
    return !secret->paths.count;
}

static bool allows_method(const Secret *secret, const HttpMessage *request) {
    bool allowed = is_listed(secret->methods, request->method);
    EACH (header, request->headers) {
        if (is_listed(STRINGS("X-HTTP-Method-Override", "X-HTTP-Method", "X-Method-Override"),
                      header->name)) {
            allowed &= is_listed(secret->methods, header->value);
        }
    }
    return allowed || !secret->methods.count;
}

static const char *broken_rule(const Swap *swap, const Secret *secret, const char *place) {
    if (!secret_is_bound(secret, swap->address)) {
        return "host";
    }
    if (!allows_path(secret, slice_of(swap->request->path))) {
        return "path";
    }
    if (!allows_method(secret, swap->request)) {
        return "method";
    }
    return secret_has_place(secret, place) ? NULL : "place";
}

static void note(Swap *swap, const Secret *secret, const char *withheld) {
    EACH (use, swap->uses) {
        if (use->secret == secret && text_equal(use->withheld, withheld)) {
            return;
        }
    }
    *ARRAY_PUSH(swap->arena, &swap->uses) = (PlaceholderUse){secret, withheld};
}

static const Secret *secret_at(const Keyring *keyring, Slice text) {
    EACH (secret, keyring->secrets) {
        if (secret_is_brokered(secret) && slice_starts_with(text, slice_of(secret->placeholder))) {
            return secret;
        }
    }
    return NULL;
}

/* Appends `text` up to `limit`, and any placeholder that begins before. Returns the length. */
static size_t replace(Swap *swap, const char *place, Escape *escape, Slice text, size_t limit,
                      Buf *out) {
    size_t done = 0;
    while (done < limit) {
        Slice rest = slice_skip(text, done);
        size_t plain = min_size(slice_find(rest, S(PLACEHOLDER_PREFIX)), limit - done);
        const Secret *secret = plain ? NULL : secret_at(swap->keyring, rest);
        Slice taken = slice_head(rest, secret ? strlen(secret->placeholder) : max_size(plain, 1));
        const char *withheld = secret ? broken_rule(swap, secret, place) : NULL;
        if (secret && !withheld && !escape(out, secret->value)) {
            withheld = "value";
        }
        if (!secret || withheld) {
            buf_add(out, taken);
        }
        if (secret) {
            note(swap, secret, withheld);
        }
        done += taken.len;
    }
    return done;
}

static bool as_bytes(Buf *out, Slice value) {
    buf_add(out, value);
    return true;
}

static bool as_header(Buf *out, Slice value) {
    value = slice_trim(value);
    for (size_t i = 0; i < value.len; i++) {
        if (iscntrl((unsigned char)value.data[i])) {
            return false;
        }
    }
    return as_bytes(out, value);
}

static bool as_query(Buf *out, Slice value) {
    percent_encode(out, value);
    return true;
}

static bool as_json(Buf *out, Slice value) {
    SCOPED(Buf) quoted = {0};
    json_quote(&quoted, value);
    return as_bytes(out, (Slice){quoted.data + 1, quoted.len - 2});
}

void swap_header(Swap *swap, const HttpHeader *header, Buf *out) {
    Slice value = slice_of(header->value);
    Slice credentials = value;
    SCOPED(Buf) plain = {0};
    if (slice_is_any_case(slice_of(header->name), "Authorization") &&
        slice_is_any_case(slice_split(&credentials, ' '), "Basic") &&
        base64_decode(&plain, credentials) &&
        slice_contains(buf_slice(&plain), S(PLACEHOLDER_PREFIX))) {
        SCOPED(Buf) swapped = {0};
        replace(swap, PLACE_HEADER, as_header, buf_slice(&plain), plain.len, &swapped);
        buf_add(out, S("Basic "));
        base64_encode(out, buf_slice(&swapped));
    } else {
        replace(swap, PLACE_HEADER, as_header, value, value.len, out);
    }
}

void swap_query(Swap *swap, Buf *out) {
    Slice query = slice_of(swap->request->query);
    replace(swap, PLACE_QUERY, as_query, query, query.len, out);
}

bool swap_covers_body(const Swap *swap) {
    EACH (secret, swap->keyring->secrets) {
        if (!broken_rule(swap, secret, PLACE_BODY)) {
            return !*http_header(&swap->request->headers, "Content-Encoding");
        }
    }
    return false;
}

void swap_body(Swap *swap, Buf *held, Slice piece, bool last, Buf *out) {
    const char *type = http_header(&swap->request->headers, "Content-Type");
    Escape *escape = strcasestr(type, "json")                    ? as_json
                     : strcasestr(type, "x-www-form-urlencoded") ? as_query
                                                                 : as_bytes;
    buf_add(held, piece);
    size_t limit = held->len - (last ? 0 : min_size(held->len, PLACEHOLDER_BYTES - 1));
    buf_consume(held, replace(swap, PLACE_BODY, escape, buf_slice(held), limit, out));
}

bool swap_happened(const Swap *swap) {
    EACH (use, swap->uses) {
        if (!use->withheld) {
            return true;
        }
    }
    return false;
}
