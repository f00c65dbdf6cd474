#include "common/base/buf.h"

#include <stdio.h>
#include <string.h>

enum {
    FIRST_CAPACITY_BYTES = 128
};

void buf_free(Buf *buf) {
    free(buf->data);
    *buf = (Buf){.limit = buf->limit};
}

Slice buf_slice(const Buf *buf) {
    return (Slice){buf_text(buf), buf->len};
}

const char *buf_text(const Buf *buf) {
    return buf->data ? buf->data : "";
}

char *buf_reserve(Buf *buf, size_t count) {
    size_t limit = buf->limit ? buf->limit : BUF_DEFAULT_LIMIT_BYTES;
    if (buf->overflowed || count > limit - buf->len) {
        buf->overflowed = true;
        return NULL;
    }
    size_t needed = buf->len + count + 1;
    if (needed > buf->capacity) {
        size_t doubled = min_size(buf->capacity * 2 + FIRST_CAPACITY_BYTES, limit + 1);
        buf->capacity = needed > doubled ? needed : doubled;
        buf->data = mem_resize(buf->data, buf->capacity);
        buf->data[buf->len] = '\0';
    }
    return buf->data + buf->len;
}

void buf_advance(Buf *buf, size_t count) {
    REQUIRE(buf->len + count < buf->capacity);
    buf->len += count;
    buf->data[buf->len] = '\0';
}

void buf_add(Buf *buf, Slice bytes) {
    char *room = bytes.len ? buf_reserve(buf, bytes.len) : NULL;
    if (room) {
        memcpy(room, bytes.data, bytes.len);
        buf_advance(buf, bytes.len);
    }
}

void buf_add_text(Buf *buf, const char *text) {
    buf_add(buf, slice_of(text));
}

void buf_add_byte(Buf *buf, char byte) {
    buf_add(buf, (Slice){&byte, 1});
}

void buf_vprintf(Buf *buf, const char *format, va_list args) {
    char brief[256];
    va_list measuring;
    va_copy(measuring, args);
    int len = vsnprintf(brief, sizeof brief, format, measuring);
    va_end(measuring);
    REQUIRE(len >= 0);
    if (len > 0 && (size_t)len < sizeof brief) {
        buf_add(buf, (Slice){brief, (size_t)len});
        return;
    }
    char *room = buf_reserve(buf, (size_t)len);
    if (room) {
        vsnprintf(room, (size_t)len + 1, format, args);
        buf_advance(buf, (size_t)len);
    }
}

void buf_printf(Buf *buf, const char *format, ...) {
    va_list args;
    va_start(args, format);
    buf_vprintf(buf, format, args);
    va_end(args);
}

void buf_set(Buf *buf, Slice bytes) {
    buf_clear(buf);
    buf_add(buf, bytes);
}

void buf_clear(Buf *buf) {
    buf_truncate(buf, 0);
    buf->overflowed = false;
}

void buf_truncate(Buf *buf, size_t len) {
    if (len < buf->len) {
        buf->len = len;
        buf->data[len] = '\0';
    }
}

void buf_consume(Buf *buf, size_t count) {
    REQUIRE(count <= buf->len);
    if (count) {
        memmove(buf->data, buf->data + count, buf->len - count);
        buf_truncate(buf, buf->len - count);
    }
}

void shell_quote(Buf *out, Slice text) {
    buf_add_byte(out, '\'');
    for (size_t i = 0; i < text.len; i++) {
        buf_add(out, text.data[i] == '\'' ? S("'\\''") : (Slice){text.data + i, 1});
    }
    buf_add_byte(out, '\'');
}

void html_escape(Buf *out, const char *text) {
    for (; *text; text++) {
        buf_printf(out, strchr("<>&\"'", *text) ? "&#%d;" : "%c", *text);
    }
}
