/*
 * Reads or rewrites a small file of the workspace in place of a command that would, since starting
 * the command takes many times as long. Whatever is unusual is left to the command, which says why.
 */
#pragma once

#include "proto/messages/guest.h"
#include "services/guest/truncator.h"

/* Returns whether it has done the command's work. `input` is the command's, or -1. */
bool shortcut_take(const CommandSpec *spec, int input, Truncator *out);
