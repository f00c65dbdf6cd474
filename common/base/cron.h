/* Schedules in cron's five fields. They know only the clock on a wall, and nothing of zones. */
#pragma once

#include "common/base/error.h"
#include "common/base/slice.h"

/* A bit for each value that fits. Sunday is 0. */
typedef struct {
    uint64_t minutes;
    uint64_t hours;
    uint64_t days;
    uint64_t months;
    uint64_t weekdays;
    bool either_day; /* Both kinds of day are restricted, so one that fits is enough. */
} Cron;

/* It takes lists, ranges, steps, English names and @daily, and refuses one that never fits. */
bool cron_parse(Slice text, Cron *out, Error *err);
/* The first minute that fits after `wall_s`. Both count seconds as if the wall clock were UTC. */
int64_t cron_next(const Cron *cron, int64_t wall_s);
bool cron_is_hourly(const Cron *cron);
