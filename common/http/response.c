#include "common/http/connection.h"

#include "common/base/json.h"
#include "common/io/file.h"

#include <inttypes.h>
#include <string.h>

#define FILE_CHUNK_BYTES (256 * KIB)

void http_set_header(HttpRequest *request, const char *name, const char *value) {
    REQUIRE(!strpbrk(value, "\r\n"));
    buf_printf(&request->connection->response_headers, "%s: %s\r\n", name, value);
}

static void set_content_type(HttpRequest *request, const char *content_type) {
    http_set_header(request, "Content-Type", content_type);
    http_set_header(request, "Cache-Control", "no-store");
    http_set_header(request, "X-Content-Type-Options", "nosniff");
}

static void write_bare_head(HttpRequest *request, int status, int64_t length, Buf *out) {
    HttpConnection *connection = request->connection;
    REQUIRE(!request->status);
    request->status = status;
    connection->closing |= !request->message.keep_alive || request->message.stage != HTTP_COMPLETE;
    buf_printf(out, "HTTP/1.1 %d %s\r\n", status, http_reason(status));
    if (length != HTTP_UNKNOWN_LENGTH) {
        buf_printf(out, "Content-Length: %" PRId64 "\r\n", length);
    }
    buf_add(out, buf_slice(&connection->response_headers));
    buf_add_text(out, connection->closing && status != 101 ? "Connection: close\r\n\r\n" : "\r\n");
}

static void write_head(HttpRequest *request, int status, const char *content_type, int64_t length,
                       Buf *out) {
    request->connection->closing |= length == HTTP_UNKNOWN_LENGTH;
    set_content_type(request, content_type);
    write_bare_head(request, status, length, out);
}

static bool send_bytes(HttpConnection *connection, const Buf *bytes) {
    bool sent = socket_write(connection->socket, buf_slice(bytes), deadline_in(HTTP_WRITE_MS),
                             IGNORE_ERROR);
    connection->closing |= !sent;
    return sent;
}

static bool wants_body(const HttpRequest *request) {
    return !text_equal(request->message.method, "HEAD");
}

void http_respond(HttpRequest *request, int status, const char *content_type, Slice body) {
    SCOPED(Buf) out = {0};
    write_head(request, status, content_type, (int64_t)body.len, &out);
    if (wants_body(request)) {
        buf_add(&out, body);
    }
    send_bytes(request->connection, &out);
}

static void respond_with_json(HttpRequest *request, int status, const char *type, json_t *body) {
    SCOPED(Buf) text = {0};
    json_write(&text, body);
    buf_add_byte(&text, '\n');
    json_decref(body);
    http_respond(request, status, type, buf_slice(&text));
}

void http_respond_json(HttpRequest *request, int status, json_t *body) {
    respond_with_json(request, status, "application/json", body);
}

void http_respond_problem(HttpRequest *request, int status, const Error *problem,
                          const char *field) {
    json_t *body = json_pack("{ss ss si ss ss so*}", "type", "about:blank", "title",
                             http_reason(status), "status", status, "code", problem->code, "detail",
                             problem->message, "field", field ? json_text(slice_of(field)) : NULL);
    respond_with_json(request, status, "application/problem+json", body);
}

void http_respond_file(HttpRequest *request, const char *content_type, int fd, int64_t size) {
    SCOPED(Buf) chunk = {0};
    write_head(request, 200, content_type, size, &chunk);
    while (chunk.len && send_bytes(request->connection, &chunk) && wants_body(request)) {
        buf_clear(&chunk);
        /* The length has been promised, so only closing can tell of a failure. */
        request->connection->closing |= !fd_read(fd, &chunk, FILE_CHUNK_BYTES, IGNORE_ERROR);
    }
}

Socket *http_detach(HttpRequest *request, const char *content_type) {
    SCOPED(Buf) head = {0};
    write_head(request, 200, content_type, HTTP_UNKNOWN_LENGTH, &head);
    socket_send(request->connection->socket, buf_slice(&head));
    return STEAL(request->connection->socket);
}

Socket *http_upgrade(HttpRequest *request, const char *protocol, Buf *input) {
    HttpConnection *connection = request->connection;
    SCOPED(Buf) head = {0};
    connection->closing = true;
    http_set_header(request, "Connection", "Upgrade");
    http_set_header(request, "Upgrade", protocol);
    write_bare_head(request, 101, HTTP_UNKNOWN_LENGTH, &head);
    socket_send(connection->socket, buf_slice(&head));
    buf_add(input, buf_slice(&connection->input));
    return STEAL(connection->socket);
}

void http_begin(HttpRequest *request, int status, int64_t length) {
    HttpConnection *connection = request->connection;
    SCOPED(Buf) head = {0};
    /* HTTP/1.0 has no chunks, but its connection closes after the response. */
    connection->chunking = length == HTTP_UNKNOWN_LENGTH && !request->message.is_old &&
                           wants_body(request) && status != 204 && status != 304;
    if (connection->chunking) {
        http_set_header(request, "Transfer-Encoding", "chunked");
    }
    write_bare_head(request, status, length, &head);
    socket_send(connection->socket, buf_slice(&head));
}

bool http_send(HttpRequest *request, Slice piece, Error *err) {
    HttpConnection *connection = request->connection;
    SCOPED(Buf) chunk = {0};
    if (connection->chunking && piece.len) {
        buf_printf(&chunk, "%zx\r\n", piece.len);
        buf_add(&chunk, piece);
        buf_add(&chunk, S("\r\n"));
        piece = buf_slice(&chunk);
    }
    return socket_write(connection->socket, wants_body(request) ? piece : S(""),
                        deadline_in(HTTP_WRITE_MS), err);
}

void http_end(HttpRequest *request, bool whole) {
    HttpConnection *connection = request->connection;
    Slice last = connection->chunking ? S("0\r\n\r\n") : S("");
    connection->closing |=
        !whole || !socket_write(connection->socket, last, deadline_in(HTTP_WRITE_MS), IGNORE_ERROR);
}
