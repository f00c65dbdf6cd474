/* The `outboard` command, on the stack's data folder. */
#pragma once

#include "tests/system/support/stack.h"

/* `args` are read by a shell. */
Ran command_try(Strings env, const char *args);
/* For one that must exit with `status`. Returns its output. */
const char *command_says(int status, const char *args);
