/*
 * A model that takes no time, on a thread of the benchmark: the stand-in of the system tests checks
 * each request, which would be most of what is measured. It speaks OpenAI's chat dialect.
 */
#pragma once

#include "tests/bench/figures.h"

#include <stdatomic.h>
#include <stdio.h>

#define INSTANT_CALLS_MAX 1000

typedef struct {
    /* Set this before a turn. The model runs `true` so often, and is then done. */
    atomic_int calls_left;
    /* From the end of each reply that ran a command until the next request had arrived. */
    double gaps_ms[INSTANT_CALLS_MAX];
    atomic_size_t gap_count;
    int listener;
} InstantModel;

/* Returns the variables that lead a stack to it. */
Strings instant_model_start(InstantModel *model);
