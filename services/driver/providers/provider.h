/*
 * Where sandboxes run. A provider needs only to start a machine and run commands in it; the tools
 * and git are built on that. Adding one is a folder here and a row in EACH_PROVIDER.
 */
#pragma once

#include "common/io/mux.h"
#include "proto/messages/guest.h"
#include "proto/messages/sandbox_jobs.h"
#include "proto/messages/stream.h"
#include "services/driver/broker/gate.h"
#include "services/shared/providers.h"
#include "services/shared/service.h"

/* Takes a piece of a spooled output. It may wait. */
typedef bool SpoolSink(void *arg, Slice bytes, Error *err);

typedef struct {
    const char *id;
    CommandSpec spec;
    /* Standard input: these bytes, then the content of this file if it is not 0. */
    Slice input;
    int input_fd;
    /* For `spec.live`. It must not wait. */
    void (*on_output)(void *arg, int64_t stream, Slice bytes);
    void *output_arg;
    /* For `spec.spool_bytes`. Called only after an exit with code 0. */
    SpoolSink *sink;
    void *sink_arg;
    /* What cancelling the fiber does: if this is true, kills the command; else leaves it be. */
    const bool *kill_on_cancel;
} Command;

/* The way to a port: one of the two is set. */
typedef struct {
    Socket *socket;
    const char *url; /* http or https, which the driver dials, and sends its host as Host */
} PortAccess;

/* One running sandbox. */
typedef struct Machine Machine;

typedef struct {
    const char *name;
    const char *mark; /* a file that only its sandboxes' folders have; NULL for the local one */
    bool save_stops;  /* as in StartResult */
    bool read_only;   /* it can enforce MODE_READ_ONLY */
    /* Returns the provider's own state. Fails, saying what to do, unless sandboxes work here. */
    void *(*open)(const Settings *settings, const BlobStore *blobs, const char *driver_folder,
                  Error *err);
    void (*close)(void *host);
    /* Has its sandboxes trust these authorities. NULL if their traffic is not the broker's. */
    bool (*trust)(void *host, const Trust *trust, Error *err);
    /* For `outboard doctor`, with an empty folder. NULL if sandboxes use this host's programs. */
    void (*check)(void *host, const char *scratch, CheckReport *report);
    /* For people: what a sandbox may use, and what holds it to that. May be NULL. */
    const char *(*limits)(const void *host);

    /* `folder` is the sandbox's own, and outlasts its machines. `machine` is NULL if none runs. */
    bool (*save)(void *host, Machine *machine, const char *folder, const char *parent, Arena *arena,
                 SaveResult *out, Error *err);
    /* Has the first start begin from a snapshot of this provider's. May be ERR_SNAPSHOT_DAMAGED. */
    bool (*restore)(void *host, const char *folder, const char *reference, bool shared, Error *err);
    /* Sees to it that a snapshot of a stopped sandbox's files is whole. May be NULL. */
    bool (*mend)(void *host, const char *folder, const char *reference, Error *err);
    /* Lets go of all that it keeps for a stopped sandbox, before the folder is removed. */
    bool (*remove)(void *host, const char *folder, Error *err);
    /* Deletes a snapshot that nothing refers to. NULL if its snapshots are only blobs. */
    bool (*discard)(void *host, const char *reference, Error *err);
    /* Drops what it has cached and no longer needs. May be NULL. */
    void (*tidy)(void *host);

    /* A provider whose commands may use sudo can ignore the modes for building. */
    Machine *(*start)(void *host, const char *folder, const char *mode, Error *err);
    /* A machine that an earlier driver left running. */
    Machine *(*adopt)(void *host, const char *folder, Error *err);
    bool (*alive)(const Machine *machine);
    /* How much longer the provider will let it run. NULL if there is no limit. */
    int64_t (*lifetime_ms)(const Machine *machine);
    /* Returns once none of its processes is left. Calls under way fail. */
    void (*stop)(Machine *machine);
    /* Frees the handle, leaving the machine as it is. */
    void (*free)(Machine *machine);

    /*
     * A provider has one of these two. The first has `serve` take the connections that the machine
     * makes, until it is freed. The second enforces the gate's terms by other means; until it is
     * first called, a machine that has been started must have no network.
     */
    void (*route)(Machine *machine, MuxServe *serve, void *arg);
    bool (*confine)(Machine *machine, Gate *gate, Error *err);

    /* These fail with ERR_CLOSED if the machine is gone; or, if the command is known not to have
     * begun, `run` may fail with ERR_SANDBOX_STOPPED. */
    bool (*knows)(Machine *machine, const char *command_id, bool *known, Error *err);
    /* Attaches instead, if the machine knows the command. `*out` lives in `arena`. */
    bool (*run)(Machine *machine, const Command *command, Arena *arena, CommandExit *out,
                Error *err);
    /* Lets the machine forget a command. */
    void (*release)(Machine *machine, const char *command_id);

    /* A port on its loopback; ERR_PORT_CLOSED if it knows that none listens. It may be NULL. */
    bool (*reach)(Machine *machine, int64_t port, Arena *arena, PortAccess *out, Error *err);
    /*
     * Starts a STREAM_COMMAND or a STREAM_TERMINAL, and returns a socket that speaks as
     * proto/messages/stream.h says; closing it is all the clean-up. It may be NULL, or fail with
     * ERR_UNSUPPORTED: files and processes then go through `run`, and there is no terminal.
     */
    Socket *(*attach)(Machine *machine, const StreamRequest *request, Error *err);
} Provider;

#define DECLARE_PROVIDER(name, provider) extern const Provider provider;
EACH_PROVIDER(DECLARE_PROVIDER)

/* `name` has been checked against SANDBOX_PROVIDER's choices. */
const Provider *provider_named(const char *name);
/* The one that has started the sandbox in this folder. */
const Provider *provider_of_folder(const char *folder);
