/* The system calls that a sandbox is refused. */
#pragma once

#include "common/base/error.h"

/* Returns a descriptor from which bubblewrap can read the filter once, or -1. */
int seccomp_filter_open(bool plays_root, Error *err);
