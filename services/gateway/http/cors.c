#include "services/gateway/http/cors.h"

static bool is_allowed(const char *origin, const char *allowed) {
    for (Slice list = slice_of(allowed); list.len;) {
        for (Slice words = slice_split(&list, ','); words.len;) {
            Slice entry = slice_trim(slice_split(&words, ' '));
            slice_take_suffix(&entry, S("/"));
            if (entry.len && slice_is_any_case(entry, origin)) {
                return true;
            }
        }
    }
    return false;
}

bool cors_answer(HttpRequest *request, const char *allowed) {
    const HttpHeaders *headers = &request->message.headers;
    const char *origin = http_header(headers, "Origin");
    if (*allowed) {
        http_set_header(request, "Vary", "Origin");
    }
    if (!is_allowed(origin, allowed)) {
        return false;
    }
    http_set_header(request, "Access-Control-Allow-Origin", origin);
    if (!text_equal(request->message.method, "OPTIONS")) {
        http_set_header(request, "Access-Control-Expose-Headers", "Location, Retry-After");
        return false;
    }
    http_set_header(request, "Access-Control-Allow-Methods", "GET, POST, PUT, PATCH, DELETE");
    http_set_header(request, "Access-Control-Allow-Headers",
                    "Authorization, Content-Type, Idempotency-Key, Last-Event-ID, User-Agent");
    http_set_header(request, "Access-Control-Max-Age", "600");
    http_begin(request, 204, 0);
    http_end(request, true);
    return true;
}
