/* One of a command's output pipes, and where its bytes go. */
#pragma once

#include "services/guest/guest.h"

typedef struct {
    Guest *guest;
    const char *id; /* This is the command's id. */
    int64_t stream;
    bool live;
    Fd spool; /* It is -1 unless all is to be kept. */
    int64_t spool_limit_bytes;
    Truncator truncator;
    /* The rest is private. */
    Socket *pipe;
    Deadline live_window;
    bool in_gap;
    size_t live_bytes;
} Output;

/* Returns the end for the command to write to, or -1. */
int output_open(Output *output, Error *err);
/* Takes what the command wrote before it ended. What its background jobs add is thrown away. */
void output_finish(Output *output);
/* Adds words of our own to a finished output, on a fresh line. */
void output_add_lines(Output *output, Slice lines);
void output_free(Output *output);
