/*
 * What a local sandbox may use. The guest's watchdog holds it to these, and can say who was at
 * fault. The kernel's limits lie a little higher, for what grows faster than the watchdog looks.
 */
#pragma once

#include "common/base/arena.h"

#define LIMIT_MEMORY "memory"
#define LIMIT_PROCESSES "processes"
#define LIMIT_DISK "disk"

/* Where there is a cgroup, the guest gets its file that has an "oom_kill" line. */
#define GUEST_OOM_FD 5

/* A limit of 0 is no limit. */
typedef struct {
    int64_t memory_bytes;
    int64_t processes; /* Threads count as processes. */
    int64_t cpus;
    int64_t disk_bytes;
} Limits;

/* Adds them to the guest's arguments. A driver starts only the guest of its own release. */
void limits_add_args(const Limits *limits, Arena *arena, Strings *argv);
bool limits_from_args(Strings args, Limits *out);

/* The count of processes at which a command's fork fails. */
int64_t limits_fork_ceiling(const Limits *limits);
/* Whether RLIMIT_NPROC counts a sandbox by itself, and not all that share its uid on the host. */
bool kernel_counts_processes_apart(void);

bool limit_name_valid(Slice name);
