/* Passing bytes both ways between two sockets. */
#pragma once

#include "common/io/socket.h"

/* Moves what may go on from `input` to `out`. False closes the connection. It may wait. */
typedef bool PipeFilter(void *arg, Buf *input, Buf *out);

typedef struct {
    Socket *socket;
    Buf *input;         /* what has been read from it already */
    PipeFilter *filter; /* for what it sends; may be NULL */
    void *arg;
} PipeEnd;

/* Returns once either has closed, and what it sent has been passed on; or when cancelled. */
void pipe_join(PipeEnd one, PipeEnd other);
