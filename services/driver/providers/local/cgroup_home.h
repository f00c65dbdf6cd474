/* Where this process may make cgroups: always below the one that it was started in. */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"

typedef enum {
    CONTROL_MEMORY,
    CONTROL_PIDS,
    CONTROL_CPU,
    CONTROLS,
} Control;

typedef struct {
    int version;                   /* It is 1 or 2. */
    const char *folders[CONTROLS]; /* They are alike under version 2. That for CPU may be NULL. */
} CgroupHome;

/*
 * Goes by the files `cgroup` and `mountinfo` in `proc_folder`. Under version 2 a cgroup cannot have
 * both processes and limited children, so those that are there move into a child of their own.
 */
bool cgroup_home_find(const char *proc_folder, Arena *arena, CgroupHome *out, Error *err);

/* Writes one of a cgroup's files. It blocks. */
bool cgroup_set(const char *folder, const char *name, Slice value, Error *err);
