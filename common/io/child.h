/* What happens between fork and exec. Private to process.c. */
#pragma once

#include "common/io/process.h"

/* Sent to the parent if the child cannot reach exec. */
typedef struct {
    const char *action; /* a literal, which has the same address on both sides of a fork */
    int errno_value;
} ChildFailure;

/* Calls only what is safe after a fork in a program with threads. */
_Noreturn void child_exec(const ProcessSpec *spec, const char *program, char *const argv[],
                          char *const env[], pid_t parent, int report_fd);
