#include "common/http/parser.h"

#include <llhttp.h>
#include <string.h>

struct HttpParser {
    llhttp_t llhttp;
    HttpMessage *message;
    Arena *arena;
    Buf name;
    Buf value; /* It holds first the target, and then each header's value. */
    size_t head_bytes;
    char last_byte;
    bool has_bad_name;
    bool has_empty_coding;
};

static HttpParser *parser_of(llhttp_t *llhttp) {
    return llhttp->data;
}

static int on_name(llhttp_t *llhttp, const char *data, size_t len) {
    buf_add(&parser_of(llhttp)->name, (Slice){data, len});
    return HPE_OK;
}

static int on_value(llhttp_t *llhttp, const char *data, size_t len) {
    buf_add(&parser_of(llhttp)->value, (Slice){data, len});
    return HPE_OK;
}

static int on_target_complete(llhttp_t *llhttp) {
    HttpParser *parser = parser_of(llhttp);
    Slice target = buf_slice(&parser->value);
    if (slice_take_prefix(&target, S("http://")) || slice_take_prefix(&target, S("https://"))) {
        target = slice_skip(target, slice_find(target, S("/")));
    }
    parser->message->path = arena_text(parser->arena, slice_split(&target, '?'));
    parser->message->query = arena_text(parser->arena, target);
    buf_clear(&parser->value);
    return HPE_OK;
}

static int on_header_complete(llhttp_t *llhttp) {
    HttpParser *parser = parser_of(llhttp);
    HttpMessage *message = parser->message;
    bool trailer = message->stage != HTTP_IN_HEAD;
    parser->has_bad_name |= !parser->name.len || strpbrk(buf_text(&parser->name), " \t");
    parser->has_empty_coding |= !slice_trim(buf_slice(&parser->value)).len &&
                                slice_is_any_case(buf_slice(&parser->name), "Transfer-Encoding");
    if (!trailer && message->headers.count <= HTTP_HEADERS_MAX) {
        http_header_add(parser->arena, &message->headers, buf_slice(&parser->name),
                        buf_slice(&parser->value));
    }
    buf_clear(&parser->name);
    buf_clear(&parser->value);
    return HPE_OK;
}

static int on_head_complete(llhttp_t *llhttp) {
    HttpMessage *message = parser_of(llhttp)->message;
    message->stage = HTTP_IN_BODY;
    message->status = llhttp->status_code;
    message->method = llhttp_method_name(llhttp->method);
    message->content_length = llhttp->content_length;
    message->is_old = llhttp->http_minor != 1;
    message->keep_alive = !message->is_old && llhttp_should_keep_alive(llhttp);
    return HPE_PAUSED;
}

static int on_body(llhttp_t *llhttp, const char *data, size_t len) {
    buf_add(&parser_of(llhttp)->message->body, (Slice){data, len});
    return HPE_OK;
}

static int on_complete(llhttp_t *llhttp) {
    parser_of(llhttp)->message->stage = HTTP_COMPLETE;
    return HPE_PAUSED;
}

static const llhttp_settings_t CALLBACKS = {
    .on_url = on_value,
    .on_url_complete = on_target_complete,
    .on_header_field = on_name,
    .on_header_value = on_value,
    .on_header_value_complete = on_header_complete,
    .on_headers_complete = on_head_complete,
    .on_body = on_body,
    .on_message_complete = on_complete,
};

static HttpParser *parser_new(llhttp_type_t type, HttpMessage *message, Arena *arena) {
    HttpParser *parser = NEW(HttpParser);
    parser->message = message;
    parser->arena = arena;
    parser->name.limit = parser->value.limit = HTTP_HEAD_MAX_BYTES;
    llhttp_init(&parser->llhttp, type, &CALLBACKS);
    parser->llhttp.data = parser;
    return parser;
}

HttpParser *http_parser_new(HttpMessage *message, Arena *arena) {
    return parser_new(HTTP_REQUEST, message, arena);
}

HttpParser *http_reply_parser_new(HttpMessage *message, Arena *arena) {
    return parser_new(HTTP_RESPONSE, message, arena);
}

void http_parser_free(HttpParser *parser) {
    buf_free(&parser->name);
    buf_free(&parser->value);
    free(parser);
}

/* What llhttp lets through. Proxies disagree about these, which invites smuggling. */
static bool check_head(HttpParser *parser, Slice bytes, Error *err) {
    for (size_t i = 0; i < bytes.len; i++) {
        if (parser->last_byte == '\n' && (bytes.data[i] == ' ' || bytes.data[i] == '\t')) {
            return fail(err, ERR_INVALID, "a header is folded over several lines");
        }
        parser->last_byte = bytes.data[i];
    }
    if (parser->has_bad_name) {
        return fail(err, ERR_INVALID, "a header's name is empty or has white space in it");
    }
    if (parser->has_empty_coding) {
        return fail(err, ERR_INVALID, "Transfer-Encoding is empty");
    }
    parser->head_bytes += bytes.len;
    if (parser->head_bytes > HTTP_HEAD_MAX_BYTES) {
        return fail(err, ERR_TOO_LARGE, "the request line and headers are over %ld bytes",
                    HTTP_HEAD_MAX_BYTES);
    }
    return parser->message->headers.count <= HTTP_HEADERS_MAX ||
           fail(err, ERR_TOO_LARGE, "the request has over %d headers", HTTP_HEADERS_MAX);
}

bool http_parser_feed(HttpParser *parser, Buf *input, Error *err) {
    HttpMessage *message = parser->message;
    bool in_head = message->stage == HTTP_IN_HEAD;
    Slice bytes = buf_slice(input);
    llhttp_errno_t status = llhttp_execute(&parser->llhttp, bytes.data, bytes.len);
    if (status == HPE_PAUSED) {
        bytes.len = (size_t)(llhttp_get_error_pos(&parser->llhttp) - bytes.data);
        llhttp_resume(&parser->llhttp);
    } else if (status != HPE_OK) {
        return fail(err, ERR_INVALID, "malformed HTTP: %s",
                    llhttp_get_error_reason(&parser->llhttp));
    }
    if (in_head && !check_head(parser, bytes, err)) {
        return false;
    }
    buf_consume(input, bytes.len);
    return !message->body.overflowed ||
           fail(err, ERR_TOO_LARGE, "the body is over %zu bytes", message->body.limit);
}

bool http_parser_finish(HttpParser *parser) {
    llhttp_finish(&parser->llhttp);
    return parser->message->stage == HTTP_COMPLETE;
}
