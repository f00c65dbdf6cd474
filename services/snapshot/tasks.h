/* What the helper can be asked to do with the folder `files`. */
#pragma once

#include "common/base/error.h"
#include "proto/messages/snapshot.h"

bool task_save(int files, Error *err);
/* The folder must be empty. */
bool task_restore(int files, Error *err);
/* Empties it. */
bool task_clear(int files, Error *err);

/* The helper's end of the socket to its driver. Both calls block. */
bool channel_send(const Note *note, Error *err);
/* Returns NULL on failure. */
const Note *channel_receive(Arena *arena, Error *err);
