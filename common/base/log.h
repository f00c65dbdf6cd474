/* Structured logs: one JSON object a line, on standard error. */
#pragma once

#include "common/base/error.h"

typedef enum {
    LOG_DEBUG,
    LOG_INFO,
    LOG_WARN,
    LOG_ERROR,
} LogLevel;

/* What the current work is about. Each fiber has its own; the strings are borrowed. */
typedef struct {
    const char *session;
    const char *run;
    int64_t step;
} LogScope;

extern LogScope log_scope;

/* `service` is borrowed for good. `level` is "debug", "info", "warn" or "error". */
void log_setup(const char *service, const char *level);
void log_write(LogLevel level, const char *format, ...) PRINTF_LIKE(2, 3);
/* For a chore that will be tried again: an outage or a shutdown is not worth more than debug. */
void log_failure(const Error *err, const char *context);

#define log_debug(...) log_write(LOG_DEBUG, __VA_ARGS__)
#define log_info(...) log_write(LOG_INFO, __VA_ARGS__)
#define log_warn(...) log_write(LOG_WARN, __VA_ARGS__)
#define log_error(...) log_write(LOG_ERROR, __VA_ARGS__)
