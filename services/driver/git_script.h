/* Running the scripts that use git inside a sandbox. */
#pragma once

#include "services/driver/visit.h"

#define ERR_WORKSPACE "workspace_error"

/* Fails unless it exits with 0. `changes` says that it has effects. */
bool git_script_run(Visit *visit, Command command, bool changes, CommandExit *exit, Error *err);
/* Takes a line off its output, which must be an object's id. */
bool git_script_take_id(Slice *output, Arena *arena, const char **out, Error *err);
