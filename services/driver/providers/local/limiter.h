/* Starts each sandbox under its limits: in a cgroup if one can be had, and with a watchdog. */
#pragma once

#include "services/driver/providers/local/cgroup.h"
#include "services/driver/providers/local/jail.h"

typedef struct {
    Limits limits;
    CgroupHome home;     /* its version is 0 if there are no cgroups */
    const char *prefix;  /* of the names of this driver's cgroups */
    const char *summary; /* for people: the limits, and what holds them */
    Arena arena;
} Limiter;

/* Fills in a zeroed Limiter, and bounds the jail's /dev. Clears away what a crash has left. */
bool limiter_open(Limiter *limiter, const Settings *settings, const char *driver_folder, Jail *jail,
                  Error *err);
void limiter_close(Limiter *limiter);

/* Adds to the command that jail_prepare made. Close the result once that has started. */
CgroupDoors limiter_apply(const Limiter *limiter, const char *sandbox_folder, Arena *arena,
                          ProcessSpec *spec);
/* For a sandbox that has stopped. */
void limiter_release(const Limiter *limiter, const char *sandbox_folder);
