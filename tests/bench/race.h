/* Commands that do one job in several ways, timed in turn. */
#pragma once

#include "tests/bench/figures.h"

typedef struct {
    const char *name;
    const char *command;
    bool in_sandbox; /* Otherwise it runs on the host. */
    pid_t server;    /* This process serves it. It is 0 if only Outboard does. */
    /* Each round adds to these. */
    Samples elapsed_ms;
    Samples own_cpu_ms; /* of the gateway, the driver and the guest */
    Samples all_cpu_ms; /* of those, the command and the server */
} Entrant;

/* Prints the medians of each, and of its ratios to each earlier one within a round. */
void race(const char *title, const char *session, Entrant *entrants, size_t count);
