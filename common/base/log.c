#include "common/base/log.h"

#include "common/base/clock.h"
#include "common/base/utf8.h"

#include <inttypes.h>
#include <stdio.h>

#define MESSAGE_MAX_BYTES (2 * KIB)

static const char *const LEVEL_NAMES[] = {"debug", "info", "warn", "error"};

LogScope log_scope;
static const char *service_name = "outboard";
static LogLevel threshold = LOG_INFO;

void log_setup(const char *service, const char *level) {
    service_name = service;
    for (LogLevel each = LOG_DEBUG; each <= LOG_ERROR; each++) {
        if (text_equal(level, LEVEL_NAMES[each])) {
            threshold = each;
        }
    }
}

static void add_field(Buf *line, const char *name, Slice value) {
    if (value.len) {
        buf_printf(line, ",\"%s\":", name);
        json_quote(line, value);
    }
}

void log_write(LogLevel level, const char *format, ...) {
    if (level < threshold) {
        return;
    }
    SCOPED(Buf) message = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&message, format, args);
    va_end(args);

    SCOPED(Buf) line = {0};
    Timestamp now = clock_format(clock_now_ms());
    buf_printf(&line, "{\"at\":\"%s\",\"level\":\"%s\"", now.text, LEVEL_NAMES[level]);
    add_field(&line, "service", slice_of(service_name));
    add_field(&line, "message", slice_head(buf_slice(&message), MESSAGE_MAX_BYTES));
    add_field(&line, "session", slice_of(log_scope.session));
    add_field(&line, "run", slice_of(log_scope.run));
    if (log_scope.step) {
        buf_printf(&line, ",\"step\":%" PRId64, log_scope.step);
    }
    buf_add(&line, S("}\n"));
    fwrite(line.data, 1, line.len, stderr);
}

void log_failure(const Error *err, const char *context) {
    log_write(err->transient || error_is(err, ERR_CANCELLED) ? LOG_DEBUG : LOG_ERROR, "%s: %s",
              context, err->message);
}
