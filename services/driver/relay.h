/*
 * A command's stream, for a sandbox that has only `run`. Memory stays flat, but all of the input is
 * gathered on disk before the command starts, and the output comes after it has ended.
 */
#pragma once

#include "common/io/mux.h"
#include "services/driver/fleet.h"

/* As a MuxServe does. Returns once the command has ended. */
bool relay_through_run(Sandbox *sandbox, Command command, MuxStream *stream, Error *err);
