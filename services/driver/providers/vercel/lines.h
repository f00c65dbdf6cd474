/* The lines that an envoy prints, which may be anything. */
#pragma once

#include "proto/messages/guest.h"

/* True for an `output` line numbered above `*last`, which it then raises. */
bool line_take_output(Slice line, int64_t *last, int64_t *stream, Buf *bytes);

bool line_is_result(Slice line);
/* Fails with ERR_SYSTEM if the command could not run, and ERR_CLOSED if this is nonsense. */
bool line_read_result(Slice line, const CommandSpec *spec, Arena *arena, CommandExit *out,
                      Error *err);
