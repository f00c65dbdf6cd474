/* What the stack's processes take of the machine, as /proc has it. */
#pragma once

#include "tests/bench/figures.h"

#define SERVICES STRINGS("gateway-1", "scheduler-1", "driver-1", "github-1")

typedef struct {
    double cpu_ms;
    double pss_mib;
    double own_mib; /* the anonymous part, which does not vary with what else maps a library */
    int descriptors;
} Footprint;

double process_cpu_ms(pid_t pid);
/* Of these children of the stack together. Postgres's includes its backends. */
Footprint footprint_of(Strings children);

/* The CPU time of the whole stack so far: its stores, its sandboxes, and all that they have run. */
double stack_cpu_ms(void);

/* Leaves the stack to itself for so long, and prints a line for each process. */
void footprints_print(const char *title, int seconds);
