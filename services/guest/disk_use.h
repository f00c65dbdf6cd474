/* How much disk the sandbox takes, measured from within it. */
#pragma once

#include "common/base/mem.h"

/* Adds up the folders that it can write, and deleted files that are open. It waits often. */
int64_t disk_use_measure(void);

/* What is in use, by anybody, on the file system that holds them. It costs next to nothing. */
int64_t disk_use_of_host(void);
