/* One sandbox's cgroup, or under version 1 its three. The guest is in it too. */
#pragma once

#include "common/io/file.h"
#include "proto/messages/guest.h"
#include "services/driver/providers/local/cgroup_home.h"

/* Descriptors, each 0 if there is none, as a ProcessSpec has them. */
typedef struct {
    int members[CONTROLS];
    int oom_kills; /* It becomes GUEST_OOM_FD. */
} CgroupFds;

void cgroup_fds_close(CgroupFds *fds);
DEFINE_SCOPED(CgroupFds, cgroup_fds_close)

/* Sets the kernel's limits somewhat above `limits`, except that for CPU. */
bool cgroup_make(const CgroupHome *home, const char *name, const Limits *limits, CgroupFds *out,
                 Error *err);
/* Waits a little for its last process to go. */
void cgroup_remove(const CgroupHome *home, const char *name);
/* Removes those whose names begin so, unless they have processes. */
void cgroups_sweep(const CgroupHome *home, const char *prefix);
