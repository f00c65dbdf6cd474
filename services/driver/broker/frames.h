/* Scrubs the frames that a WebSocket server sends, which must use no extension. Pure. */
#pragma once

#include "common/base/error.h"
#include "common/crypto/scrub.h"

/* A zeroed one is ready. */
typedef struct {
    uint64_t left_bytes; /* So much is left of the data frame that is being read. */
    bool ends_message;
    unsigned char opcode; /* The next frame that is written gets this. */
    Buf held;
} Frames;

void frames_free(Frames *frames);
DEFINE_SCOPED(Frames, frames_free)

/* Consumes all of `input` that it can. A message may come out in other fragments than it came. */
bool frames_scrub(Frames *frames, const Scrubber *scrubber, Buf *input, Buf *out, Error *err);
