/* Work that can only block (files, name look-ups) runs on libuv's threads. */
#pragma once

#include "common/base/error.h"

typedef bool BlockingWork(void *arg, Error *err);

/*
 * Runs `work` on a thread while the fiber waits, or in place when there is no fiber. A thread
 * cannot be stopped, so the wait ignores cancellation, and `arg` may live on the caller's stack.
 */
bool offload(BlockingWork *work, void *arg, Error *err);
