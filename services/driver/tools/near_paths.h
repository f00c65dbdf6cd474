/* Guesses which files or folders were meant by a path that does not exist. */
#pragma once

#include "common/base/arena.h"

#define NEAR_PATHS_MAX 3

/* `listing` has the sorted paths of files, one a line. Only the best are returned, if any is near.
 */
Strings near_paths(Slice listing, Slice wanted, Arena *arena);
