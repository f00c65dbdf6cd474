/*
 * The channel between a driver and the guest, which is the first process of a sandbox.
 *
 * A frame is a 32-bit big-endian length and a GuestFrame. Frames about different commands
 * interleave, told apart by `id`. The guest keeps a durable command until it is released, so a
 * driver that restarts can attach to it; any other ends with the connection that began it.
 * Neither side trusts the other's frames to be well-formed.
 *
 *   driver sends            guest answers
 *   hello {version, epoch}  hello {version}; it closes on a lower epoch than it has seen
 *   find                    known, unknown, or spent: it was run, and has been released since
 *   input {data}            (adds to the standard input of a command not yet run)
 *   run {command}           output {stream, data}*, then exit; a known command is not run again
 *   kill                    (the exit says cancelled)
 *   read {offset}           data {data}: more of a spooled output
 *   release                 (forgets the command, killing it if need be)
 *   packet {data}           packet {data}: those of a Mux, for the streams of
 * proto/messages/stream.h
 *
 * A guest outlives an upgrade. One of version 1 opens streams of its own only if the driver's hello
 * says `streams`. A frame that cannot be obeyed is answered with failed {data}.
 */
#pragma once

#include "common/base/arena.h"
#include "common/io/socket.h"
#include "common/wire/wire.h"

#define GUEST_PROGRAM "outboard-guest"
#define GUEST_VERSION 1
#define GUEST_LISTEN_FD 3
/* Joins the guest to the process that sets its network up, which is the guest's program too. */
#define GUEST_WIRING_FD 6
#define GUEST_WIRING_OPTION "--wire" /* The uid to do that as, or 0, follows it. */
/* The guest's program then sets up a network of its own, and becomes the command that follows. */
#define GUEST_ENCLOSE_OPTION "--enclose"
/* A pod allows no further PID namespace. There this program is PID 1, and starts the guest. */
#define KEEPER_PROGRAM "outboard-keeper"
#define GUEST_UNWIRED "no network: " /* Whatever fails to set it up prints this first. */
/* Printed once the guest listens. From then on, the socket names it as its peer. */
#define GUEST_READY "guest ready\n"
/* A command that begins with this and NAME=value words gets them without their showing in `ps`. */
#define ENV_PROGRAM "/usr/bin/env"
/* A command after this word can change nothing. A guest that does not know the word runs nothing.
 */
#define READ_ONLY_PROGRAM "/proc/outboard/read-only"
#define GUEST_CHUNK_BYTES (256 * KIB)
#define GUEST_KEEP_MAX_BYTES MIB
#define GUEST_FRAME_MAX_BYTES (4 * MIB)

#define FRAME_HELLO "hello"
#define FRAME_INPUT "input"
#define FRAME_RUN "run"
#define FRAME_FIND "find"
#define FRAME_KILL "kill"
#define FRAME_READ "read"
#define FRAME_RELEASE "release"
#define FRAME_OUTPUT "output"
#define FRAME_EXIT "exit"
#define FRAME_DATA "data"
#define FRAME_KNOWN "known"
#define FRAME_UNKNOWN "unknown"
#define FRAME_SPENT "spent"
#define FRAME_FAILED "failed"
#define FRAME_PACKET "packet"
#define FRAME_END "end"
#define FRAME_RESIZE "resize"

/* What is kept of an output: its start, its end, and how long it was. */
typedef struct {
    Slice head;
    Slice tail;
    int64_t total_bytes;
} Kept;

typedef struct {
    int64_t code;
    const char *ending;
    Kept out; /* A spooled output has only its length here. */
    Kept err;
    /* If the command hit a limit, this names it, and its output ends by saying so. */
    const char *limit;
} CommandExit;

typedef struct {
    Strings argv;
    int64_t timeout_ms;
    int64_t keep_bytes;  /* This much of each output is kept, half from either end. */
    int64_t spool_bytes; /* If this is set, stdout is kept in a file for `read`, up to this size. */
    bool merge_outputs;  /* Stderr goes where stdout does. */
    bool live;           /* Output is sent as it comes, up to a rate. An empty frame marks a gap. */
    bool durable;
    /*
     * These name a file if the command does nothing but print that file's start, or replace its
     * content with the input. A guest may then do that by itself, and start no process.
     */
    const char *prints;
    const char *overwrites;
} CommandSpec;

typedef struct {
    const char *kind;
    const char *id;
    int64_t version;
    int64_t epoch;
    int64_t offset;
    int64_t stream; /* This is 1 or 2. */
    Slice data;
    CommandSpec command;
    CommandExit exit;
    bool streams;
    int64_t rows;
    int64_t columns;
} GuestFrame;
extern const WireType WIRE_GUEST_FRAME;

void guest_frame_send(Socket *socket, const GuestFrame *frame);
/* Takes one frame off the front of `input`. Sets `*frame` to NULL if it is not all there yet. */
bool guest_frame_take(Buf *input, Arena *arena, GuestFrame **frame, Error *err);
/* Waits for the next frame. `input` keeps what has come after it. */
GuestFrame *guest_frame_read(Socket *socket, Buf *input, Arena *arena, Deadline deadline,
                             Error *err);

/*
 * What a local sandbox may use. The guest's watchdog holds it to these, and can say who was at
 * fault. The kernel's limits lie a little higher, for what grows faster than the watchdog looks.
 */

#define LIMIT_MEMORY "memory"
#define LIMIT_PROCESSES "processes"
#define LIMIT_DISK "disk"

/* Where there is a cgroup, the guest gets its file that has an "oom_kill" line. */
#define GUEST_OOM_FD 5

/* A limit of 0 is no limit. */
typedef struct {
    int64_t memory_bytes;
    int64_t processes; /* Threads count as processes. */
    int64_t cpus;
    int64_t disk_bytes;
} Limits;

/* Adds them to the guest's arguments. A driver starts only the guest of its own release. */
void limits_add_args(const Limits *limits, Arena *arena, Strings *argv);
bool limits_from_args(Strings args, Limits *out);

/* The count of processes at which a command's fork fails. */
int64_t limits_fork_ceiling(const Limits *limits);
/* Whether RLIMIT_NPROC counts a sandbox by itself, and not all that share its uid on the host. */
bool kernel_counts_processes_apart(void);

bool limit_name_valid(Slice name);
