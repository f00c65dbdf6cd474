/* The helper's end of the socket to its driver. Both calls block. */
#pragma once

#include "proto/messages/snapshot.h"

bool channel_send(const Note *note, Error *err);
/* NULL on failure. */
const Note *channel_receive(Arena *arena, Error *err);
