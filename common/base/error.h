/*
 * The one error type. A function that can fail returns false (or NULL), fills in the caller's
 * Error and leaves its outputs alone. Callers add context on the way up with error_wrap, and
 * whoever handles the error logs it, once.
 */
#pragma once

#include "common/base/mem.h"

enum {
    ERROR_CODE_BYTES = 40,
    ERROR_MESSAGE_BYTES = 1024,
};

typedef struct {
    /* Programs read this. It is snake_case, and public once released. */
    char code[ERROR_CODE_BYTES];
    char message[ERROR_MESSAGE_BYTES]; /* People read this. It is always valid UTF-8. */
    bool transient;                    /* Trying again later may work. */
    int64_t retry_after_ms;            /* It is set if the peer said how long to wait. */
    /* A transient failure is taken for an outage and waited out, unless one of these is set. */
    bool counted;      /* It cost something or may happen every time, so it gets few attempts. */
    bool unknown_peer; /* The server has never answered this process, so its URL may be wrong. */
} Error;

/* The runtime's own codes. Services add theirs. */
#define ERR_CANCELLED "cancelled"
#define ERR_CLOSED "closed"
#define ERR_DISK_FULL "disk_full"
#define ERR_INTERNAL "internal_error"
#define ERR_INVALID "invalid"
#define ERR_NOT_FOUND "not_found"
#define ERR_SYSTEM "system_error"
#define ERR_TIMEOUT "timeout"
#define ERR_TOO_LARGE "too_large"
#define ERR_UNAVAILABLE "unavailable"

/* For failures that change nothing for the caller. */
#define IGNORE_ERROR (&(Error){0})

/*
 * These evaluate to false, for `return fail(...)`. They are macros so that the compiler and the
 * static analyser know it. Their arguments may point into `err` itself.
 */
#define fail(err, code, ...) (error_set((err), (code), false, __VA_ARGS__), error_false())
#define fail_transient(err, code, ...) (error_set((err), (code), true, __VA_ARGS__), error_false())
#define fail_counted(err, code, ...) \
    (error_set((err), (code), true, __VA_ARGS__), (err)->counted = true, error_false())
/* Ends the message with errno's text. ENOENT becomes ERR_NOT_FOUND, the rest ERR_SYSTEM. */
#define fail_errno(err, ...) (error_set_errno((err), __VA_ARGS__), error_false())
/* Puts "context: " before the message. */
#define error_wrap(err, ...) (error_prefix((err), __VA_ARGS__), error_false())
/* These two evaluate to NULL instead. */
#define fail_null(err, code, ...) (error_set((err), (code), false, __VA_ARGS__), NULL)
#define error_wrap_null(err, ...) (error_prefix((err), __VA_ARGS__), NULL)

bool error_is(const Error *err, const char *code);
/* Takes `secret` out of a message, and any long piece of it, since a quotation may be cut short. */
void error_hide(Error *err, const char *secret);

void error_set(Error *err, const char *code, bool transient, const char *format, ...)
    PRINTF_LIKE(4, 5);
/* Replaces the code and the message, and keeps all that says whether to try again. */
void error_reword(Error *err, const char *code, const char *format, ...) PRINTF_LIKE(3, 4);
void error_set_errno(Error *err, const char *format, ...) PRINTF_LIKE(2, 3);
void error_prefix(Error *err, const char *format, ...) PRINTF_LIKE(2, 3);

static inline bool error_false(void) {
    return false;
}

/* Keeps a bug in a pure computation from ending a process that serves others. */
typedef void PureWork(void *arg);

/*
 * Fails with ERR_INTERNAL if `work` breaks a REQUIRE or follows a null pointer; any other fault
 * ends the process. `work` must not wait, and must change nothing that the caller will not drop.
 */
bool trap(PureWork *work, void *arg, Error *err);
