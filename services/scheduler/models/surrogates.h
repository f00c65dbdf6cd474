/* Servers that count in UTF-16 may end one delta, and begin the next, inside a character. */
#pragma once

#include "common/base/buf.h"

#define ESCAPE_BYTES 6

/* Starts zeroed. */
typedef struct {
    char high[ESCAPE_BYTES];
    bool waiting;  /* the latest event ended a string with that first half */
    bool rejoined; /* the latest event was given the first half from the one before */
} Surrogates;

/* Returns an event's JSON, with the waiting half put before its other half, maybe in `storage`. */
Slice surrogates_rejoin(Surrogates *state, Slice json, Buf *storage);
