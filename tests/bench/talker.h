/* The instant model, made to stream to any number of conversations at once. */
#pragma once

#include "tests/bench/figures.h"

#include <stdatomic.h>
#include <stdio.h>

typedef struct {
    atomic_bool
        works; /* it answers each prompt with a command that changes a file, and then talks */
    atomic_int tokens; /* lowering this ends the replies under way */
    atomic_int token_every_us;
    atomic_int talking; /* how many replies are under way */
} Talker;
extern Talker talker;

/* Returns the variables that lead a stack to it. */
Strings talker_start(void);
/* Asks it for a reply directly, and returns the response to read. */
FILE *talker_ask(void);
/* How long ago the token in a line was sent, or a negative time if it has none. */
double token_age_ms(const char *line);
