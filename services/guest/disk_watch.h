/*
 * The watchdog's care of the disk. Measuring is dear, so it is done when the host's file system has
 * grown by as much as the sandbox had left, and otherwise only now and then while it is at work.
 *
 * The offence is to grow past the limit, not to be there: what only reads or removes always runs.
 */
#pragma once

#include "common/io/fiber.h"
#include "services/guest/survey.h"

/* Must end the family, unless that is NO_FAMILY. It may wait. */
typedef void DiskOffence(void *arg, int64_t family, const char *name);

/* Set the first three, and zero the rest. */
typedef struct {
    int64_t limit_bytes;
    DiskOffence *on_offence;
    void *arg;
    bool measured;
    int64_t used_bytes;
    int64_t excused_bytes; /* what it has been over the limit with since the last offence */
    int64_t host_bytes;
    int64_t grown_bytes; /* the host's file system, since the last measuring began */
    int64_t just_ended;  /* a family whose command waits to hear */
    bool unexplained;    /* the last offence was nobody's */
    bool wanted;
    bool urgent;
    Deadline routine;
    Survey writers; /* as of the last measuring */
    Cond changed;
} DiskWatch;

/* The main function of a fiber, whose argument is the DiskWatch. */
void disk_watch_run(void *arg);
/* To be called at each look. What grows while the sandbox is not `at_work` is somebody else's. */
void disk_watch_note(DiskWatch *watch, bool at_work);
/* If the command that has just ended may have passed the limit, waits a little to find out. */
void disk_watch_settle(DiskWatch *watch, int64_t family);
