/*
 * One job's use of a sandbox. This is where "a command runs at most once" is kept.
 *
 * A job that writes has exactly one command with effects. Its intent is journaled first, and its
 * outcome afterwards; so a second delivery returns that outcome, or attaches to the command, or
 * says `interrupted`. It starts the command only where the guest is sure that nobody has.
 */
#pragma once

#include "common/blob/blob.h"
#include "common/queue/worker.h"
#include "services/driver/fleet.h"
#include "services/shared/secrets/keyring.h"

/* The `service` of a driver's jobs. */
typedef struct {
    const char *name;
    Keys keys; /* from OUTBOARD_DRIVER_KEY */
    Queue *queue;
    BlobStore blobs;
    Fleet fleet;
    Worker *worker;
    struct InventoryReporter *inventory;
    struct Dialer *dialer; /* NULL if there are no tunnels */
    const Settings *settings;
    const char *skills_dir; /* empty for none */
} Driver;

typedef struct {
    Job *job;
    Arena *arena;
    Driver *driver;
    Sandbox *sandbox;
    const char *step_id;
    Strings ports; /* from the job's target */
    const Keyring *keyring;
    /* The command with effects was begun by an earlier delivery: go straight to visit_change. */
    bool resumed;
    int looks;
} Visit;

typedef bool VisitWork(Visit *visit, const void *request, void *result, Error *err);

/* For work that can simply be done again. */
bool visit_reading(Job *job, const SandboxTarget *target, VisitWork *work, const void *request,
                   void *result, Error *err);
/* For work with effects. `result` is of `type`'s result type. */
bool visit_writing(Job *job, const SandboxTarget *target, const JobType *type, VisitWork *work,
                   const void *request, void *result, Error *err);

/*
 * Runs a command without effects. Its `id` and `kill_on_cancel` are filled in, here and below.
 * Its standard error comes back redacted; its standard output is the caller's to redact.
 */
bool visit_look(Visit *visit, Command command, CommandExit *out, Error *err);
/* The same, appending all its output to `into` if it exits with 0. Fails past `max_bytes`. */
bool visit_load(Visit *visit, Command command, int64_t max_bytes, Buf *into, CommandExit *out,
                Error *err);
/* Runs the command with effects. */
bool visit_change(Visit *visit, Command command, CommandExit *out, Error *err);
/*
 * The sandbox keeps a command's input and output on its disk. If that is full, this makes the
 * failure one to wait out. It returns false.
 */
bool visit_blame_disk(Visit *visit, Error *err);

/* A command that runs one of the files in scripts/, with these arguments. */
Command script_command(Arena *arena, const char *name, Strings args);
/* True if it exited with 0. Otherwise fails with `code`, quoting its standard error. */
bool exit_check(const CommandExit *exit, const char *code, Error *err);
