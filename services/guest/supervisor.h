/*
 * Each command runs below a supervisor: a small process that adopts whatever the command orphans,
 * so that even a child in a session of its own can be found and killed.
 *
 * The supervisor exits as the command does, leaving background jobs to run on. On SIGTERM it first
 * kills everything below it.
 */
#pragma once

#include "services/guest/process_tree.h"

#include <sys/types.h>

/* `stdio` become the command's 0 to 2. `command_limits` may be NULL. -1 if it cannot fork. */
pid_t supervisor_start(Strings argv, const int stdio[3], const CommandLimits *command_limits);

/* A wait status as a shell would report it. */
int exit_code_of(int wait_status);
