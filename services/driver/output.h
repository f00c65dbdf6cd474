/* A command's bytes, as text for watchers, users and models. */
#pragma once

#include "services/driver/visit.h"

/* UTF-8 of at most `max_bytes`. What does not fit is left out of the middle, with its count. */
Slice kept_text(Arena *arena, const Kept *kept, size_t max_bytes, bool *cut);

/* Publishes a command's output as it comes. */
typedef struct {
    Visit *visit;
    const char *call_id; /* NULL for an exec */
    Buf unfinished[2];   /* for each stream, a character that the next chunk completes */
    size_t sent_bytes;
} Broadcast;

void broadcast_free(Broadcast *broadcast);
DEFINE_SCOPED(Broadcast, broadcast_free)

/* `bash -c command`, with its output going to `broadcast`. */
Command shell_command(Broadcast *broadcast, const char *command, int64_t timeout_s);
