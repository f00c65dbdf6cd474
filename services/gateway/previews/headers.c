#include "services/gateway/previews/headers.h"

#include <string.h>

#define TOKENS_MAX 8

static bool is_among(const char *name, Strings names) {
    EACH (other, names) {
        if (strcasecmp(name, *other) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_of_one_hop(const char *name) {
    return is_among(name, STRINGS("Connection", "Keep-Alive", "Proxy-Authorization",
                                  "Proxy-Connection", "TE", "Trailer", "Transfer-Encoding",
                                  "Upgrade", "Content-Length", "Expect"));
}

static bool is_own_cookie(Slice cookie) {
    slice_take_prefix(&cookie, S("=")); /* A browser sends a nameless cookie as its value. */
    cookie = slice_trim(cookie);
    slice_take_prefix(&cookie, S("__Host-"));
    return slice_starts_with(cookie, S(OWN_COOKIE_PREFIX));
}

Slices headers_own_cookies(const HttpHeaders *headers, Arena *arena) {
    Slices values = {0};
    EACH (header, *headers) {
        Slice rest = strcasecmp(header->name, "Cookie") == 0 ? slice_of(header->value) : S("");
        while (rest.len && values.count < TOKENS_MAX) {
            Slice cookie = slice_trim(slice_split(&rest, ';'));
            if (slice_ends_with(slice_split(&cookie, '='), S(PREVIEW_COOKIE))) {
                *ARRAY_PUSH(arena, &values) = cookie;
            }
        }
    }
    return values;
}

/* Appends the parts of a list with semicolons that `drops` lets through, counting from 0. */
static void filter_parts(Slice rest, bool (*drops)(Slice part, size_t index), Buf *out) {
    for (size_t index = 0; rest.len; index++) {
        Slice part = slice_trim(slice_split(&rest, ';'));
        if (part.len && !drops(part, index)) {
            buf_printf(out, "%s%.*s", out->len ? "; " : "", SLICE_ARG(part));
        }
    }
}

static bool drops_own_cookie(Slice part, size_t index) {
    return is_own_cookie(part);
}

/* With a Domain, a cookie would reach other sessions' previews, and perhaps the API. */
static bool drops_domain(Slice part, size_t index) {
    return index && slice_is_any_case(slice_trim(slice_split(&part, '=')), "Domain");
}

/* If it begins with an empty part, filtering would make a cookie of its first attribute. */
static bool may_set_cookie(Slice line) {
    Slice cookie = slice_trim(slice_split(&line, ';'));
    return cookie.len && !is_own_cookie(cookie);
}

void headers_to_server(HttpRequest *request, const Forwarding *forwarding, Buf *out) {
    const HttpHeaders *headers = &request->message.headers;
    const char *earlier = forwarding->by_proxy ? http_header(headers, "X-Forwarded-For") : "";
    buf_printf(out,
               "Host: %s\r\nX-Forwarded-Host: %s\r\nX-Forwarded-Proto: %s\r\n"
               "X-Forwarded-For: %s%s%s\r\n",
               forwarding->host, forwarding->host, forwarding->secure ? "https" : "http", earlier,
               *earlier ? ", " : "", http_client_host(request));
    SCOPED(Buf) cookies = {0};
    EACH (header, *headers) {
        bool replaced = is_among(header->name, STRINGS("Host", "Forwarded", "X-Forwarded-Host",
                                                       "X-Forwarded-Proto", "X-Forwarded-For"));
        bool hidden =
            forwarding->hides_authorization && strcasecmp(header->name, "Authorization") == 0;
        if (strcasecmp(header->name, "Cookie") == 0) {
            filter_parts(slice_of(header->value), drops_own_cookie, &cookies);
        } else if (!replaced && !hidden && !is_of_one_hop(header->name)) {
            buf_printf(out, "%s: %s\r\n", header->name, header->value);
        }
    }
    if (cookies.len) {
        buf_printf(out, "Cookie: %s\r\n", cookies.data);
    }
}

void headers_to_client(HttpRequest *request, const HttpHeaders *reply) {
    EACH (header, *reply) {
        SCOPED(Buf) cookie = {0};
        /* The last two would act on other origins, or send the client elsewhere for this one. */
        if (is_of_one_hop(header->name) || strpbrk(header->value, "\r\n") ||
            is_among(header->name, STRINGS("Clear-Site-Data", "Alt-Svc"))) {
            continue;
        }
        if (strcasecmp(header->name, "Set-Cookie") != 0) {
            http_set_header(request, header->name, header->value);
        } else if (may_set_cookie(slice_of(header->value))) {
            filter_parts(slice_of(header->value), drops_domain, &cookie);
            http_set_header(request, header->name, buf_text(&cookie));
        }
    }
}
