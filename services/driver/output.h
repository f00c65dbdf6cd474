/* A command's bytes, as text for watchers, users and models. */
#pragma once

#include "services/driver/visit.h"

/* UTF-8 of at most `max_bytes`. What does not fit is left out of the middle, with its count. */
Slice kept_text(Arena *arena, const Kept *kept, size_t max_bytes, bool *cut);

typedef struct {
    bool in_gap;    /* some was missed, so the rest of this line may be the end of a secret */
    Buf held;       /* what may be the start of one */
    Buf unfinished; /* a character that the next chunk completes */
} Channel;

/* Publishes a command's output as it comes. */
typedef struct {
    Visit *visit;
    const char *call_id; /* NULL for an exec */
    Channel channels[2];
    size_t sent_bytes;
} Broadcast;

void broadcast_free(Broadcast *broadcast);
DEFINE_SCOPED(Broadcast, broadcast_free)

/* The start of an argv that gives what follows the variables of a user's or a model's command. */
Strings shell_environment(const Visit *visit);
/* `bash -c command`, with its output going to `broadcast`. */
Command shell_command(Broadcast *broadcast, const char *command, int64_t timeout_s);
/* Runs that as the visit's command with effects, and redacts its output. */
bool shell_run(Broadcast *broadcast, Command command, CommandExit *out, Error *err);
