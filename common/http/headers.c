#include "common/http/headers.h"

const char *http_header(const HttpHeaders *headers, const char *name) {
    EACH (header, *headers) {
        if (slice_is_any_case(slice_of(header->name), name)) {
            return header->value;
        }
    }
    return "";
}

void http_header_add(Arena *arena, HttpHeaders *headers, Slice name, Slice value) {
    HttpHeader header = {arena_text(arena, name), arena_text(arena, slice_trim(value))};
    *ARRAY_PUSH(arena, headers) = header;
}

const char *http_reason(int status) {
    static const struct {
        int status;
        const char *reason;
    } REASONS[] = {
        {101, "Switching Protocols"},
        {200, "OK"},
        {201, "Created"},
        {202, "Accepted"},
        {204, "No Content"},
        {206, "Partial Content"},
        {301, "Moved Permanently"},
        {302, "Found"},
        {303, "See Other"},
        {304, "Not Modified"},
        {307, "Temporary Redirect"},
        {308, "Permanent Redirect"},
        {400, "Bad Request"},
        {401, "Unauthorized"},
        {403, "Forbidden"},
        {404, "Not Found"},
        {405, "Method Not Allowed"},
        {408, "Request Timeout"},
        {409, "Conflict"},
        {413, "Content Too Large"},
        {415, "Unsupported Media Type"},
        {417, "Expectation Failed"},
        {422, "Unprocessable Content"},
        {426, "Upgrade Required"},
        {429, "Too Many Requests"},
        {431, "Request Header Fields Too Large"},
        {500, "Internal Server Error"},
        {501, "Not Implemented"},
        {502, "Bad Gateway"},
        {503, "Service Unavailable"},
        {507, "Insufficient Storage"},
    };
    for (size_t i = 0; i < COUNT_OF(REASONS); i++) {
        if (REASONS[i].status == status) {
            return REASONS[i].reason;
        }
    }
    return "Unknown";
}
