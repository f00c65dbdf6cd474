/*
 * A growable byte buffer with a cap. A zeroed Buf is empty and ready.
 *
 * An append that would pass the cap is dropped, as is every later one, and `overflowed` stays
 * set; so a writer checks once, at the end. The contents are always followed by a NUL.
 */
#pragma once

#include "common/base/slice.h"

#include <stdarg.h>

#define BUF_DEFAULT_LIMIT_BYTES (256 * MIB)

typedef struct {
    char *data;
    size_t len;
    size_t capacity;
    size_t limit; /* Zero means BUF_DEFAULT_LIMIT_BYTES. */
    bool overflowed;
} Buf;

/* Leaves the buffer empty and usable, with its limit. */
void buf_free(Buf *buf);
DEFINE_SCOPED(Buf, buf_free)

/* These never return NULL, and their results are valid until the next change. */
Slice buf_slice(const Buf *buf);
const char *buf_text(const Buf *buf);

void buf_add(Buf *buf, Slice bytes);
void buf_add_text(Buf *buf, const char *text);
void buf_add_byte(Buf *buf, char byte);
void buf_printf(Buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);
void buf_vprintf(Buf *buf, const char *format, va_list args) PRINTF_LIKE(2, 0);
/* Replaces the contents with `bytes`, which must lie elsewhere. */
void buf_set(Buf *buf, Slice bytes);

/* Room for `count` more bytes, or NULL past the cap. Follow with buf_advance. */
char *buf_reserve(Buf *buf, size_t count);
void buf_advance(Buf *buf, size_t count);

/* Empties the buffer and forgets an overflow, keeping the memory. */
void buf_clear(Buf *buf);
void buf_truncate(Buf *buf, size_t len);
/* Drops `count` bytes from the front. */
void buf_consume(Buf *buf, size_t count);

/* Appends what a POSIX shell reads as the one word `text`, which must hold no NUL. */
void shell_quote(Buf *out, Slice text);
/* Appends `text` as it may stand in a page, or in a quoted attribute. */
void html_escape(Buf *out, const char *text);
