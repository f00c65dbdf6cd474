/* A stack's state, and the child processes that it keeps running. */
#pragma once

#include "common/base/json.h"
#include "common/io/process.h"
#include "services/shared/settings.h"

typedef struct Child Child;

struct Child {
    const char *name; /* An example is "driver-2". */
    ProcessSpec spec; /* Its `orphan_signal` is also how it is asked to stop. */
    const char *pid_path;
    bool reports_ready;    /* services/shared/service.h says how. */
    int64_t extra_stop_ms; /* It gets this much longer than other children before it is killed. */
    /* If set, it is called on the fiber of child_keep each time that the child is back. */
    void (*on_restart)(Child *child, void *arg);
    void *restart_arg;
    /* The rest is private. */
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

typedef struct {
    const char *folder; /* It is resolved. */
    const char *url;
    const char *token;
    const char *postgres_url;
    const char *redis_url;
    /* Private to this folder's files. */
    const Settings *settings;
    FiberGroup services;
    FiberGroup stores;
    json_t *targets;
    Lock writing_targets;
    ARRAY(int) descriptors;
    Arena arena;
} Stack;

/* The secret of this name in the data folder, made from `fresh` if it is not there yet. */
const char *stack_secret(Stack *stack, const char *name, const char *fresh, Error *err);
/* A child that logs to log/NAME.log if `log_name` is set, else to our standard error. */
Child *stack_child(Stack *stack, const char *name, const char *log_name, Error *err);
