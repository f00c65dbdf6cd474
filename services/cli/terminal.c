#include "services/cli/terminal.h"

#include "common/base/utf8.h"

#include <stdio.h>
#include <unistd.h>

static const char *const CODES[] = {[FAINT] = "2", [BOLD] = "1", [GOOD] = "32", [BAD] = "31"};

static bool mid_line;

void show(Style style, Slice text) {
    if (text.len == 0) {
        return;
    }
    SCOPED(Buf) safe = {0};
    utf8_printable(&safe, text);
    if (style != PLAIN && isatty(STDOUT_FILENO) && text_empty(getenv("NO_COLOR"))) {
        printf("\033[%sm%s\033[0m", CODES[style], safe.data);
    } else {
        fputs(safe.data, stdout);
    }
    fflush(stdout);
    mid_line = !slice_ends_with(text, S("\n"));
}

void end_line(void) {
    show(PLAIN, mid_line ? S("\n") : S(""));
}

void show_line(Style style, const char *format, ...) {
    SCOPED(Buf) text = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    end_line();
    show(style, buf_slice(&text));
    show(PLAIN, S("\n"));
}

void complain(const char *format, ...) {
    SCOPED(Buf) text = {0};
    SCOPED(Buf) safe = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    end_line();
    utf8_printable(&safe, buf_slice(&text));
    fprintf(stderr, "outboard: %s\n", buf_text(&safe));
}
