#include "tests/system/support/transcript.h"

#include "common/crypto/hash.h"
#include "common/io/file.h"

#include <fcntl.h>
#include <string.h>

#define BODY_MAX_BYTES (512 * KIB)

/* Either header leads to a sandbox's own server. */
static bool is_for_api(Strings headers) {
    EACH (header, headers) {
        if (slice_starts_with(slice_of(*header), S("Host:")) ||
            slice_starts_with(slice_of(*header), S("X-Forwarded-Host:"))) {
            return false;
        }
    }
    return true;
}

static Slice media_type(const char *headers) {
    Slice value = slice_of(strcasestr(headers, "\nContent-Type:"));
    slice_split(&value, ':');
    value = slice_first_line(slice_trim(value));
    return slice_trim(slice_split(&value, ';'));
}

void transcript_add(const char *method, const char *url, Strings headers, const char *body,
                    const Response *response) {
    static Digest previous; /* most of a test's requests are polls */
    const char *file = getenv("API_TRANSCRIPT");
    Slice target = slice_of(url);
    if (text_empty(file) || !stack.url || !slice_take_prefix(&target, slice_of(stack.url)) ||
        !slice_starts_with(target, S("/")) || !response->status || !is_for_api(headers) ||
        text_equal(method, "OPTIONS") || text_equal(method, "HEAD")) {
        return;
    }
    Slice type = media_type(response->headers);
    bool is_json = slice_is(type, "application/json") || slice_ends_with(type, S("+json"));
    json_t *reply = response->json ? json_incref(response->json) : json_string("(not JSON)");
    OWNED(json_t) exchange = json_pack(
        "{ss so si so so*}", "method", method, "path", json_text(slice_split(&target, '?')),
        "status", response->status, "type", json_text(type), "request",
        slice_of(body).len <= BODY_MAX_BYTES ? json_parse(slice_of(body), IGNORE_ERROR) : NULL);
    if (is_json && response->body.len <= BODY_MAX_BYTES) {
        json_object_set(exchange, "reply", reply);
    }
    json_decref(reply);
    SCOPED(Buf) line = {0};
    json_write(&line, exchange);
    buf_add_byte(&line, '\n');
    Digest digest = sha256(buf_slice(&line));
    if (!slice_equal(digest_slice(&digest), digest_slice(&previous))) {
        SCOPED(Fd) fd = file_open(file, O_WRONLY | O_CREAT | O_APPEND, 0600, IGNORE_ERROR);
        cr_assert(fd >= 0 && fd_write(fd, buf_slice(&line), IGNORE_ERROR), "cannot add to %s",
                  file);
        previous = digest;
    }
}
