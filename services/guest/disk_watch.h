/*
 * This is the watchdog's check of the disk. Measuring costs much, so it is done when the host has
 * filled by as much as the sandbox had left, and otherwise only now and then while it is at work.
 *
 * Only growing past the limit is a violation, so a command that reads or removes always runs.
 */
#pragma once

#include "common/io/fiber.h"
#include "services/guest/usage.h"

/* It must kill the process tree, unless that is NO_TREE. It may wait. */
typedef void DiskViolation(void *arg, int64_t tree, const char *name);

/* Set the first three, and zero the rest. */
typedef struct {
    int64_t limit_bytes;
    DiskViolation *on_violation;
    void *arg;
    bool measured;
    int64_t used_bytes;
    /* The sandbox has been this far over the limit since the last violation. */
    int64_t tolerated_bytes;
    int64_t host_bytes;
    /* The host's file system has grown by this since the last measuring began. */
    int64_t grown_bytes;
    int64_t just_ended; /* This tree's command waits to hear whether it hit the limit. */
    bool unexplained;   /* The last violation was nobody's. */
    bool wanted;
    bool urgent;
    Deadline routine;
    UsageSample writers; /* It was taken at the last measuring. */
    Cond changed;
} DiskWatch;

/* The main function of a fiber, whose argument is the DiskWatch. */
void disk_watch_run(void *arg);
/* Call it at each check. What grows while the sandbox is not `at_work` is somebody else's. */
void disk_watch_note(DiskWatch *watch, bool at_work);
/* If the command that has just ended may have passed the limit, waits a little to find out. */
void disk_watch_settle(DiskWatch *watch, int64_t tree);
