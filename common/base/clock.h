/* Wall-clock time for what is stored, and monotonic deadlines for what waits. */
#pragma once

#include "common/base/slice.h"

#define SECOND_MS 1000L
#define MINUTE_MS (60 * SECOND_MS)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)

/* Milliseconds since 1970. */
int64_t clock_now_ms(void);
int64_t clock_monotonic_ms(void);

typedef struct {
    int64_t monotonic_ms;
} Deadline;

/* Only for a wait on work that may never come, which cancellation ends. */
#define NO_DEADLINE ((Deadline){INT64_MAX})

Deadline deadline_in(int64_t ms);
/* Zero once it has passed. */
int64_t deadline_left_ms(Deadline deadline);

typedef struct {
    char text[32];
} Timestamp;

/* RFC 3339 in UTC, with milliseconds. */
Timestamp clock_format(int64_t ms);
/* Reads a time in UTC, in a format of strptime's. Whatever follows it is ignored. */
bool clock_parse(const char *text, const char *format, int64_t *ms);
