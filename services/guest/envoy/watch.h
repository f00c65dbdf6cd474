/* Runs a slot's command to its end, as a guest would. */
#pragma once

#include "proto/messages/guest.h"

/* Returns false, and leaves the slot without a result, if the command could not be stopped. */
bool watch_command(const char *slot, const CommandSpec *spec, int64_t input_parts);

/* Prints an `output` line. */
void print_output(int64_t stream, Slice bytes);
