/* A process that the stack keeps running. */
#pragma once

#include "common/io/process.h"

typedef struct Child Child;

struct Child {
    const char *name; /* such as "driver-2" */
    ProcessSpec spec; /* its `orphan_signal` is also how it is asked to stop */
    const char *pid_path;
    bool reports_ready;    /* as in services/shared/service.h */
    int64_t extra_stop_ms; /* before it is killed, beyond what any child gets */
    /* Optional. Called on the fiber of child_keep, each time that it is back. */
    void (*on_restart)(Child *child, void *arg);
    void *restart_arg;
    /* Private. */
    Process *process;
    Buf report;
};

/* Starts it once. If it reports, waits for that, and leaves the detail in `report`. */
bool child_start(Child *child, Error *err);
bool child_running(Child *child);
/* A FiberMain: restarts a started Child whenever it dies, and stops it once cancelled. */
void child_keep(void *arg);
/* Waits for it to end. */
void child_stop(Child *child);
