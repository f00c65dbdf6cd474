#include "common/base/clock.h"

#include <stdio.h>
#include <time.h>

static int64_t read_ms(clockid_t id) {
    struct timespec now;
    clock_gettime(id, &now);
    return now.tv_sec * SECOND_MS + now.tv_nsec / 1000000;
}

int64_t clock_now_ms(void) {
    return read_ms(CLOCK_REALTIME);
}

int64_t clock_monotonic_ms(void) {
    return read_ms(CLOCK_MONOTONIC);
}

Deadline deadline_in(int64_t ms) {
    return (Deadline){clock_monotonic_ms() + ms};
}

int64_t deadline_left_ms(Deadline deadline) {
    return max_int(0, deadline.monotonic_ms - clock_monotonic_ms());
}

Timestamp clock_format(int64_t ms) {
    time_t seconds = ms / SECOND_MS;
    struct tm parts;
    REQUIRE(gmtime_r(&seconds, &parts));
    Timestamp out;
    size_t len = strftime(out.text, sizeof out.text, "%Y-%m-%dT%H:%M:%S", &parts);
    snprintf(out.text + len, sizeof out.text - len, ".%03dZ", (int)(ms % SECOND_MS));
    return out;
}

bool clock_parse(const char *text, const char *format, int64_t *ms) {
    struct tm parts = {0};
    if (!strptime(text, format, &parts)) {
        return false;
    }
    *ms = timegm(&parts) * SECOND_MS;
    return true;
}
