/*
 * Work that can only block (files, name look-ups) runs on threads. Unlike libuv's four, they grow
 * in number while all are stuck, so that a few slow calls hold up no others.
 */
#pragma once

#include "common/base/error.h"

#define OFFLOAD_THREADS_MAX 1024

typedef bool BlockingWork(void *arg, Error *err);

/*
 * Runs `work` on a thread while the fiber waits, or in place when there is no fiber. A thread
 * cannot be stopped, so the wait ignores cancellation, and `arg` may live on the caller's stack.
 */
bool offload(BlockingWork *work, void *arg, Error *err);
