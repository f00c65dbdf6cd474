/*
 * A family is a command and all that descends from it, for as long as any of that runs.
 *
 * Its mark is the hard RLIMIT_RSS, which Linux no longer uses for anything. Unlike a parent, a
 * session or a variable, that stays through every way of becoming a daemon, and it cannot be raised
 * back to the guest's own. RLIMIT_LOCKS is taken, by the driver's scripts/process.sh.
 */
#pragma once

#include "proto/messages/sandbox_limits.h"

#include <sched.h>

#define NO_FAMILY 0

/* What a command takes on before it starts. */
typedef struct {
    int64_t family;
    int64_t fork_ceiling; /* 0 for none */
    cpu_set_t cpus;       /* empty for all */
} Restraints;

/* For the first command. Each later one takes a `family` that is lower by one. */
Restraints restraints_for(const Limits *limits);

typedef void MemberVisitor(void *arg, pid_t pid, int64_t family);
/* Visits each process of each family. The guest and the supervisors belong to none. */
void families_visit(MemberVisitor *visit, void *arg);

/* Kills all of it, and waits a while for that to be gone. */
void family_end(int64_t family);
