/* Keeps a bug in a pure computation from ending a process that serves others. */
#pragma once

#include "common/base/error.h"

typedef void PureWork(void *arg);

/*
 * Fails with ERR_INTERNAL if `work` breaks a REQUIRE or follows a null pointer; any other fault
 * ends the process. `work` must not wait, and must change nothing that the caller will not drop.
 */
bool trap(PureWork *work, void *arg, Error *err);
