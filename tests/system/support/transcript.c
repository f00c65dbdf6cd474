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

static void add_line(const json_t *entry) {
    static Digest previous; /* Most of a test's requests are polls. */
    const char *file = getenv("API_TRANSCRIPT");
    if (text_empty(file)) {
        return;
    }
    SCOPED(Buf) line = {0};
    json_write(&line, entry);
    buf_add_byte(&line, '\n');
    Digest digest = sha256(buf_slice(&line));
    if (!slice_equal(digest_slice(&digest), digest_slice(&previous))) {
        SCOPED(Fd) fd = file_open(file, O_WRONLY | O_CREAT | O_APPEND, 0600, IGNORE_ERROR);
        cr_assert(fd >= 0 && fd_write(fd, buf_slice(&line), IGNORE_ERROR), "cannot add to %s",
                  file);
        previous = digest;
    }
}

void transcript_add(const char *method, const char *url, Strings headers, const char *body,
                    const Response *response) {
    Slice target = slice_of(url);
    if (!stack.url || !slice_take_prefix(&target, slice_of(stack.url)) ||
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
    add_line(exchange);
}

void transcript_add_event(json_t *event) {
    OWNED(json_t) entry = json_pack("{sO}", "event", event);
    add_line(entry);
}

/* One of each type and size is enough. A test may have broken the database, or the events. */
void transcript_add_logged_events(const char *sessions) {
    if (text_empty(getenv("API_TRANSCRIPT"))) {
        return;
    }
    const char *filter = sessions ? fmt("WHERE session_id IN (%s)", sessions) : "";
    Ran ran =
        sql_try(fmt("SET statement_timeout = '2s';"
                    " SELECT DISTINCT ON (type, length(payload)) convert_from(payload, 'UTF8')"
                    " FROM (SELECT * FROM events %s LIMIT 2000) e WHERE length(payload) < 16384",
                    filter));
    for (Slice rest = slice_of(ran.out); rest.len;) {
        OWNED(json_t) event = json_parse(slice_split(&rest, '\n'), IGNORE_ERROR);
        if (json_at(event, "data")) {
            transcript_add_event(event);
        }
    }
}
