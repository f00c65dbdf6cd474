#include "common/base/error.h"

#include "common/base/utf8.h"

#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>

#define SHORTEST_SECRET_BYTES 8
#define SHORTEST_PIECE_BYTES 12
/* Linux maps nothing below this, so a fault there has overwritten nothing. */
#define NULL_PAGE_BYTES 4096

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

static _Thread_local sigjmp_buf *armed;
static _Thread_local const char *sprung_by;
static struct sigaction usual;

static void leave_trap(const char *cause) {
    if (armed) {
        sprung_by = cause;
        siglongjmp(*armed, 1);
    }
}

static void on_requirement(void) {
    leave_trap("a condition that must hold did not");
}

/* Otherwise the instruction faults again on return, and meets the usual end. */
static void on_fault(int number, siginfo_t *fault, void *context) {
    if (fault->si_code == SEGV_MAPERR && (uintptr_t)fault->si_addr < NULL_PAGE_BYTES) {
        leave_trap("a null pointer was followed");
    }
    sigaction(SIGSEGV, &usual, NULL);
    if (fault->si_code <= 0) { /* It was sent, so there is no such instruction. */
        raise(SIGSEGV);
    }
}

bool trap(PureWork *work, void *arg, Error *err) {
    if (!before_abort) {
        before_abort = on_requirement;
        struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_NODEFER};
        sigaction(SIGSEGV, &action, &usual);
    }
    sigjmp_buf here;
    if (sigsetjmp(here, 0)) {
        armed = NULL;
        return fail(err, ERR_INTERNAL, "a bug in Outboard: %s", sprung_by);
    }
    armed = &here;
    work(arg);
    armed = NULL;
    return true;
}
