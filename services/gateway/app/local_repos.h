/* Finding the repositories on this host's disk. */
#pragma once

#include "common/base/arena.h"

/*
 * The resolved paths of those in colon-separated `folders`, shallowest first. It goes three levels
 * down, follows no link, enters no repository or hidden folder, and gives up on a vast tree.
 */
Strings local_repos_find(const char *folders, Arena *arena);
