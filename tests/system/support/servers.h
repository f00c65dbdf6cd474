/* For tests that start a server of their own on loopback. */
#pragma once

#include "tests/system/support/stack.h"

/* A port on 127.0.0.1 that is free now, and not one that an earlier call returned. */
int free_port(void);
/* Runs the CLI with the stack's environment and `env`, to its end. */
Ran outboard_try(const char *arguments, Strings env);
