/* One stack with the default settings, which several tests use at the same time. */
#pragma once

#include "tests/system/support/stack.h"

/*
 * Use this in place of stack_up(NOTHING, NOTHING) in a test that looks at and changes only the
 * sessions that it makes. The test gets an admin's key of its own. It may not reach the stack's
 * processes, stores or files, and the helpers that would do so fail it.
 *
 * The first test that asks starts the stack, which then lasts until the whole run ends. The run
 * fails unless it stops cleanly. A test that has set `stack.variables` gets a stack of its own.
 */
void stack_share(void);
