/* What the benchmarks of speed share. Times are in milliseconds. */
#pragma once

#include "tests/system/support/api.h"

typedef ARRAY(double) Samples;

double now_ms(void);
void sample_add(Samples *samples, double value);
/* `part` is 0.5 for the median. Sorts them. */
double percentile(Samples samples, double part);

/* The median time of one committed INSERT and one Redis round trip, on the stack's stores. */
double floor_ms(int64_t for_ms);
/* The machine's load average over the last minute. */
double load_average(void);
