#pragma once

#include "common/base/arena.h"

/* "agent/", the first words of `purpose`, and digits that no other session has. */
const char *branch_name(Arena *arena, Slice purpose, int64_t now_ms, int64_t session_number);
