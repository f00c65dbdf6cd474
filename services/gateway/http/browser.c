#include "services/gateway/http/browser.h"

#include <inttypes.h>

/* With this prefix, a browser takes the cookie from this very host alone. */
static const char *full_name(HttpRequest *request, const Site *site, const char *name) {
    return site->https ? arena_printf(&request->arena, "__Host-%s", name) : name;
}

Slice cookie_get(HttpRequest *request, const Site *site, const char *name) {
    const char *wanted = full_name(request, site, name);
    Slice found = S("");
    size_t count = 0;
    EACH (header, request->message.headers) {
        bool has_cookies = slice_is_any_case(slice_of(header->name), "Cookie");
        for (Slice rest = slice_of(header->value); has_cookies && rest.len;) {
            Slice cookie = slice_trim(slice_split(&rest, ';'));
            if (slice_is(slice_split(&cookie, '='), wanted)) {
                found = cookie;
                count++;
            }
        }
    }
    return count == 1 ? found : S("");
}

void cookie_set(HttpRequest *request, const Site *site, const char *name, const char *value,
                int64_t life_s) {
    http_set_header(request, "Set-Cookie",
                    arena_printf(&request->arena,
                                 "%s=%s; Path=/; Max-Age=%" PRId64 "; HttpOnly; SameSite=Lax%s",
                                 full_name(request, site, name), value, life_s,
                                 site->https ? "; Secure" : ""));
}

bool request_is_navigation(const HttpMessage *message) {
    return text_equal(http_header(&message->headers, "Sec-Fetch-Dest"), "document");
}

bool request_is_own(const HttpMessage *message, const char *origin) {
    const char *claimed = http_header(&message->headers, "Origin");
    const char *relation = http_header(&message->headers, "Sec-Fetch-Site");
    if (*claimed) {
        return slice_is_any_case(slice_of(claimed), origin);
    }
    if (text_equal(relation, "same-origin")) {
        return true;
    }
    bool reads = (text_equal(message->method, "GET") || text_equal(message->method, "HEAD")) &&
                 !*http_header(&message->headers, "Upgrade");
    /* A preview may be of the same site, and so have the cookie sent for a script or an image. */
    return reads && (!*relation || text_equal(relation, "none") || request_is_navigation(message));
}
