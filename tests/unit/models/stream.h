/* A model's stream, fed to a dialect the way the scheduler feeds it. */
#pragma once

#include "services/scheduler/models/dialect.h"
#include "tests/unit/support/check.h"

typedef struct {
    ModelReply reply;
    Slice watched; /* the text deltas, joined */
} Heard;

/* One JSON event a line, given the dialect's framing and closing event. */
Slice framed(const Dialect *dialect, Slice lines);
/* Cuts `stream` into pieces of up to `max_piece` bytes. NULL, with `problem`, if it fails. */
Heard *hear_in_pieces(const Dialect *dialect, Slice stream, size_t max_piece, uint64_t seed);
/* Events written with single quotes. */
Heard *hear(const Dialect *dialect, const char *lines);
/* Each call as "ID TOOL ARGUMENTS;". */
const char *calls_of(const ModelReply *reply);
