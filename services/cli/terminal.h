/* Printing. Whatever came from a model, a sandbox or a server is made harmless on the way. */
#pragma once

#include "common/base/error.h"
#include "common/base/slice.h"

typedef enum {
    PLAIN,
    FAINT,
    BOLD,
    GOOD,
    BAD,
} Style;

/* To standard output; in colour only on a terminal, and never under NO_COLOR. */
void show(Style style, Slice text);
/* Starts on a fresh line, and ends it. */
void show_line(Style style, const char *format, ...) PRINTF_LIKE(2, 3);
void end_line(void);

/* To standard error, after "outboard: ". */
void complain(const char *format, ...) PRINTF_LIKE(1, 2);
