#include "common/base/error.h"

#include "common/base/utf8.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define SHORTEST_SECRET_BYTES 8
#define SHORTEST_PIECE_BYTES 12

/* Messages quote peers and get cut short, so this is where they are made valid text. */
static void store_message(Error *err, const Buf *message) {
    SCOPED(Buf) repaired = {0};
    utf8_repair(&repaired, slice_head(buf_slice(message), sizeof err->message));
    Slice kept = utf8_head(buf_slice(&repaired), sizeof err->message - 1);
    snprintf(err->message, sizeof err->message, "%.*s", SLICE_ARG(kept));
}

static void store(Error *err, const char *code, bool transient, const Buf *message) {
    Error fresh = {.transient = transient};
    snprintf(fresh.code, sizeof fresh.code, "%s", code);
    store_message(&fresh, message);
    *err = fresh;
}

void error_set(Error *err, const char *code, bool transient, const char *format, ...) {
    SCOPED(Buf) message = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&message, format, args);
    va_end(args);
    store(err, code, transient, &message);
}

void error_reword(Error *err, const char *code, const char *format, ...) {
    SCOPED(Buf) message = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&message, format, args);
    va_end(args);
    Error reworded = *err;
    snprintf(reworded.code, sizeof reworded.code, "%s", code);
    store_message(&reworded, &message);
    *err = reworded;
}

void error_set_errno(Error *err, const char *format, ...) {
    int number = errno;
    SCOPED(Buf) message = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&message, format, args);
    va_end(args);
    buf_printf(&message, ": %s", strerrordesc_np(number));
    bool transient = number == ENOSPC || number == EDQUOT || number == EMFILE || number == ENFILE ||
                     number == EAGAIN;
    store(err, number == ENOENT ? ERR_NOT_FOUND : ERR_SYSTEM, transient, &message);
}

void error_prefix(Error *err, const char *format, ...) {
    SCOPED(Buf) message = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&message, format, args);
    va_end(args);
    buf_printf(&message, ": %s", err->message);
    store_message(err, &message);
}

bool error_is(const Error *err, const char *code) {
    return text_equal(err->code, code);
}

void error_hide(Error *err, const char *secret) {
    Slice whole = slice_of(secret);
    if (whole.len < SHORTEST_SECRET_BYTES) {
        return;
    }
    size_t shortest = slice_head(whole, SHORTEST_PIECE_BYTES).len;
    SCOPED(Buf) hidden = {0};
    for (Slice rest = slice_of(err->message); rest.len;) {
        size_t shared = 0;
        while (shared < rest.len && slice_contains(whole, slice_head(rest, shared + 1))) {
            shared++;
        }
        bool hide = shared >= shortest;
        buf_add(&hidden, hide ? S("[key]") : slice_head(rest, 1));
        rest = slice_skip(rest, hide ? shared : 1);
    }
    error_reword(err, err->code, "%s", buf_text(&hidden));
}
