/* The part of a pull request's body that only Outboard writes. */
#pragma once

#include "common/base/arena.h"

/* `body` with that part at its top, in place of any that it had. An empty `check` removes it. */
const char *body_with_check(const char *body, const char *check, Arena *arena);
