/*
 * What the envoy's client needs of a provider, and the lines that an envoy prints.
 * proto/messages/envoy.h describes the protocol.
 */
#pragma once

#include "services/driver/clients/client.h"

typedef struct RemoteApi RemoteApi;
typedef struct RemoteProgram RemoteProgram;

/* This names one machine at a provider. */
typedef struct {
    const RemoteApi *api;
    const char *id;
    Strings env; /* Its programs get each NAME=value. */
} RemoteMachine;

/* This is one run of a program on such a machine. Starting it twice must be safe. */
struct RemoteProgram {
    RemoteMachine machine;
    Strings argv;
    bool as_root;
    bool takes_input;
    /* These may be NULL, and must not wait. After a break, lines may come again or be missed. */
    void (*on_line)(RemoteProgram *program, Slice line);
    void (*on_named)(RemoteProgram *program);
    void *arg;

    Buf id; /* The provider gives it. Set it to attach to a program in place of starting one. */
    bool may_have_run;
    bool exited;
    int64_t exit_code;
    Buf errors; /* This is the start of its standard error. */
    Buf line;   /* This line of its standard output has yet to end. */
    Arena arena;
};

/* A provider's own state begins with this. A call fails as ERR_CLOSED if the machine is gone. */
struct RemoteApi {
    const char *error_code; /* A program that fails is reported with it. */
    size_t upload_max_bytes;
    /*
     * Starts or attaches to the program, and waits for it to exit, passing its output to
     * remote_take_output. Once it may have run, no outage ends that before the deadline.
     */
    bool (*follow)(RemoteProgram *program, Deadline deadline, Error *err);
    /* `offset` counts the bytes before these, so that the call is safe to repeat. */
    bool (*send_input)(const RemoteProgram *program, Slice bytes, int64_t offset, bool last,
                       Error *err);
    /* `folder` must exist, and `name` must be under 100 bytes. */
    bool (*upload)(const RemoteMachine *machine, const char *folder, const char *name,
                   Slice content, mode_t mode, Error *err);
    /* Writes the whole file to `fd`, which is empty. */
    bool (*download)(const RemoteMachine *machine, const char *path, int fd, int64_t max_bytes,
                     Error *err);
};

RemoteMachine remote_machine_copy(const RemoteMachine *machine, Arena *arena);
/* Copies its arguments. */
RemoteProgram remote_program(const RemoteMachine *machine, Strings argv);
void remote_free(RemoteProgram *program);
DEFINE_SCOPED(RemoteProgram, remote_free)
void remote_take_output(RemoteProgram *program, Slice bytes);
/* Fails, quoting its standard error, unless it exited with 0. */
bool remote_check(const RemoteProgram *program, Error *err);

/* This is the envoy with these arguments, followed by `argv` in its encoding. */
RemoteProgram envoy_program(const RemoteMachine *machine, Strings args, Strings argv);
/* Returns true for an `output` line that is numbered above `*last`, which it then raises. */
bool line_take_output(Slice line, int64_t *last, int64_t *stream, Buf *bytes);
bool line_take_origin(Slice line, int64_t *port);
bool line_is_result(Slice line);
/* Fails with ERR_SYSTEM if the command could not run, and ERR_CLOSED if the line is nonsense. */
bool line_read_result(Slice line, const CommandSpec *spec, Arena *arena, CommandExit *out,
                      Error *err);
