/*
 * A process tree is a command and all that descends from it, for as long as any of that runs.
 *
 * Its mark is the hard RLIMIT_RSS, which Linux no longer uses for anything. Unlike a parent, a
 * session or a variable, that stays through every way of becoming a daemon, and it cannot be raised
 * back to the guest's own. RLIMIT_LOCKS is taken, by the driver's scripts/process.sh.
 */
#pragma once

#include "proto/messages/guest.h"

#include <sched.h>

#define NO_TREE 0

/* What a command takes on before it starts. */
typedef struct {
    int64_t tree;
    int64_t fork_ceiling; /* Zero means none. */
    cpu_set_t cpus;       /* An empty set means all. */
} CommandLimits;

/* Returns those of the first command. Each later one takes a `tree` that is lower by one. */
CommandLimits command_limits_first(const Limits *limits);

typedef void ProcessVisitor(void *arg, pid_t pid, int64_t tree);
/* Visits each process of each tree. The guest and the supervisors belong to none. */
void trees_visit(ProcessVisitor *visit, void *arg);

/* Kills all of it, and waits a while for that to be gone. */
void tree_kill(int64_t tree);
