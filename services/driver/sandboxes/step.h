/*
 * One job's use of a sandbox. This is where "a command runs at most once" is kept.
 *
 * A job that writes has exactly one command with effects. Its intent is journaled first, and its
 * outcome afterwards; so a second delivery returns that outcome, or attaches to the command, or
 * says `interrupted`. It starts the command only where the guest is sure that nobody has.
 */
#pragma once

#include "common/blob/blob.h"
#include "common/crypto/hash.h"
#include "common/crypto/scrub.h"
#include "common/queue/worker.h"
#include "proto/messages/guest.h"
#include "services/driver/sandboxes/pool.h"
#include "services/shared/secrets/keyring.h"

/* The first SSH connection fills this in. */
typedef struct {
    Arena arena;
    Slice content; /* Its files follow each other in this. */
    Strings sizes; /* Each is NAME:BYTES. */
    Digest digest;
    Lock packing;
} SshServer;

/* The `service` of a driver's jobs. */
typedef struct {
    const char *name;
    Keys keys; /* They come from OUTBOARD_DRIVER_KEY. */
    Lru keyrings;
    Queue *queue;
    BlobStore blobs;
    SandboxPool pool;
    Worker *worker;
    struct InventoryReporter *inventory;
    bool has_tunnels;
    Buf preview_base; /* A gateway's entry in the roster gives it. */
    SshServer ssh_server;
    const Settings *settings;
    const char *skills_dir; /* It is empty if there is none. */
} Driver;

typedef struct {
    Job *job;
    Arena *arena;
    Driver *driver;
    Sandbox *sandbox;
    const char *id;
    Strings ports; /* They come from the job's target. */
    const Keyring *keyring;
    /* The command with effects was begun by an earlier delivery: go straight to step_execute. */
    bool resumed;
    int inspections;
} SandboxStep;

typedef bool StepWork(SandboxStep *step, const void *request, void *result, Error *err);

/* For work that can simply be done again. */
bool step_run_reading(Job *job, const SandboxTarget *target, StepWork *work, const void *request,
                      void *result, Error *err);
/* Runs work that has effects. `result` is of `type`'s result type. */
bool step_run_writing(Job *job, const SandboxTarget *target, const JobType *type, StepWork *work,
                      const void *request, void *result, Error *err);

/*
 * Runs a command without effects. Its `id` and `kill_on_cancel` are filled in, here and below.
 * Its standard error comes back redacted; its standard output is the caller's to redact.
 */
bool step_inspect(SandboxStep *step, Command command, CommandExit *out, Error *err);
/*
 * Runs such a command, and appends all its output to `into` if it exits with 0. Fails past
 * `max_bytes`.
 */
bool step_load(SandboxStep *step, Command command, int64_t max_bytes, Buf *into, CommandExit *out,
               Error *err);
/* Runs the command with effects. */
bool step_execute(SandboxStep *step, Command command, CommandExit *out, Error *err);
/*
 * The sandbox keeps a command's input and output on its disk. If that is full, this makes the
 * failure one to wait out. It returns false.
 */
bool step_check_disk(SandboxStep *step, Error *err);

/* A command that runs one of the files in scripts/, with these arguments. */
Command script_command(Arena *arena, const char *name, Strings args);
/* Fails with `code`, quoting the command's standard error, unless it exited with 0. */
bool exit_check(const CommandExit *exit, const char *code, Error *err);

/* These redact what leaves a sandbox, which may have been cut in the middle of a secret. */
Kept redact_kept(const Scrubber *redactor, Arena *arena, Kept kept);
/* For text whose end has been cut off. */
Slice redact_head(const Scrubber *redactor, Arena *arena, Slice text);
void redact_error(const Scrubber *redactor, Error *err);

/* Gives the sandbox, if it is running, this policy, the job's secrets and any `origins`. */
bool configure_by_id(Job *job, const char *id, const NetworkPolicy *policy, const Origins *origins,
                     Error *err);
