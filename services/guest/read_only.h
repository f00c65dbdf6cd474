/* Has the kernel keep a command from changing anything. It uses only libc, as the envoy must. */
#pragma once

#include <stdbool.h>

/*
 * From now on, this process and its children can write only to /dev/null and below $TMPDIR, which
 * this sets. They cannot change a file's mode or times, open a socket, or signal other processes.
 * It is false, with errno set, on a kernel without Landlock.
 */
bool become_read_only(void);
