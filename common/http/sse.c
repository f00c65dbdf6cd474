#include "common/http/sse.h"

#include "common/base/utf8.h"

void sse_parser_free(SseParser *parser) {
    buf_free(&parser->line);
    buf_free(&parser->name);
    buf_free(&parser->data);
}

static bool dispatch(SseParser *parser, Error *err) {
    SseEvent event = {buf_slice(&parser->name), buf_slice(&parser->data)};
    bool has_data = slice_take_suffix(&event.data, S("\n"));
    bool handled = !has_data || parser->handler(parser->arg, &event, err);
    buf_clear(&parser->name);
    buf_clear(&parser->data);
    return handled;
}

static bool take_line(SseParser *parser, Error *err) {
    Slice value = buf_slice(&parser->line);
    if (!parser->past_first_line) {
        slice_take_prefix(&value, S(UTF8_BOM));
        parser->past_first_line = true;
    }
    if (value.len == 0) {
        return dispatch(parser, err);
    }
    Slice field = slice_split(&value, ':');
    slice_take_prefix(&value, S(" "));
    if (slice_is(field, "data")) {
        buf_add(&parser->data, value);
        buf_add_byte(&parser->data, '\n');
    } else if (slice_is(field, "event")) {
        buf_set(&parser->name, value);
    }
    return true;
}

bool sse_feed(void *sse_parser, Slice bytes, Error *err) {
    SseParser *parser = sse_parser;
    while (bytes.len) {
        if (parser->after_cr) {
            slice_take_prefix(&bytes, S("\n"));
            parser->after_cr = false;
        }
        size_t end = 0;
        while (end < bytes.len && bytes.data[end] != '\n' && bytes.data[end] != '\r') {
            end++;
        }
        if (parser->line.len + parser->data.len + end > SSE_EVENT_MAX_BYTES) {
            return fail(err, ERR_TOO_LARGE, "an event is over %ld bytes", SSE_EVENT_MAX_BYTES);
        }
        buf_add(&parser->line, slice_head(bytes, end));
        if (end == bytes.len) {
            break;
        }
        parser->after_cr = bytes.data[end] == '\r';
        bytes = slice_skip(bytes, end + 1);
        if (!take_line(parser, err)) {
            return false;
        }
        buf_clear(&parser->line);
    }
    return true;
}
