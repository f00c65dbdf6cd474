/* Starts each sandbox under its limits: in a cgroup if one can be had, and with a watchdog. */
#pragma once

#include "services/driver/providers/local/cgroup.h"
#include "services/driver/providers/local/jail.h"

typedef struct {
    Limits limits;
    CgroupHome home;     /* Its version is 0 if there are no cgroups. */
    const char *prefix;  /* The names of this driver's cgroups begin with it. */
    const char *summary; /* It tells people the limits, and what enforces them. */
    Arena arena;
} ResourceLimiter;

/* Fills in a zeroed Limiter, and bounds the jail's /dev. Clears away what a crash has left. */
bool limiter_open(ResourceLimiter *limiter, const Settings *settings, const char *driver_folder,
                  Jail *jail, Error *err);
void limiter_close(ResourceLimiter *limiter);

/* Adds to the command that jail_prepare made. Close the result once that has started. */
CgroupFds limiter_apply(const ResourceLimiter *limiter, const char *sandbox_folder, Arena *arena,
                        ProcessSpec *spec);
/* For a sandbox that has stopped. */
void limiter_release(const ResourceLimiter *limiter, const char *sandbox_folder);
