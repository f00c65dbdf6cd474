/*
 * How a driver runs commands in a sandbox, whichever provider has started it. There are two kinds:
 * guest.h needs a connection to a guest, and envoy.h needs an API that runs programs.
 */
#pragma once

#include "common/io/mux.h"
#include "proto/messages/guest.h"
#include "proto/messages/sandbox_jobs.h"
#include "proto/messages/stream.h"

/* Takes a piece of a spooled output. It may wait. */
typedef bool SpoolSink(void *arg, Slice bytes, Error *err);

typedef struct {
    const char *id;
    CommandSpec spec;
    /* Standard input: these bytes, then the content of this file if it is not 0. */
    Slice input;
    int input_fd;
    /* It takes the output if `spec.live` is set, and must not wait. */
    void (*on_output)(void *arg, int64_t stream, Slice bytes);
    void *output_arg;
    /* It takes the output if `spec.spool_bytes` is set, but only after an exit with code 0. */
    SpoolSink *sink;
    void *sink_arg;
    /* What cancelling the fiber does: if this is true, kills the command; else leaves it be. */
    const bool *kill_on_cancel;
} Command;

/* Each kind of client has this as its first member. */
typedef struct SandboxClient SandboxClient;
struct SandboxClient {
    bool (*alive)(const SandboxClient *client);
    /* Frees the client, and leaves the sandbox as it is. */
    void (*free)(SandboxClient *client);
    /* Has `serve` take the sandbox's connections. It is NULL if they do not come here. */
    void (*route)(SandboxClient *client, MuxServe *serve, void *arg);

    /*
     * These two fail with ERR_CLOSED if the sandbox is gone. If the command is known not to have
     * begun, `run` may fail with ERR_SANDBOX_STOPPED instead.
     */
    bool (*knows)(SandboxClient *client, const char *command_id, bool *known, Error *err);
    /* If the sandbox knows the command, this attaches to it. `*out` lives in `arena`. */
    bool (*run)(SandboxClient *client, const Command *command, Arena *arena, CommandExit *out,
                Error *err);
    /* Lets the sandbox forget a command. */
    void (*release)(SandboxClient *client, const char *command_id);
    /*
     * Returns a socket that speaks as proto/messages/stream.h says, and that may outlive the
     * client. A port without a listener is ERR_PORT_CLOSED. If STREAM_COMMAND is ERR_UNSUPPORTED,
     * files and processes go through `run`.
     */
    Socket *(*open_stream)(SandboxClient *client, const StreamRequest *request, Error *err);

    /*
     * The owner sets these. A client without `route` calls back, and must not be made to wait, when
     * git in the sandbox wants its `origin` served on a stream to that port.
     */
    void (*on_origin_wanted)(void *arg, int64_t port);
    void *origin_arg;
};

/* These check what a sandbox reports of a command. */
static inline bool kept_is_sound(const Kept *kept, const CommandSpec *spec) {
    int64_t len = (int64_t)(kept->head.len + kept->tail.len);
    return len <= spec->keep_bytes && len <= kept->total_bytes;
}

static inline bool exit_is_sound(const CommandExit *exit, const CommandSpec *spec) {
    return strings_have(STRINGS(ENDING_EXITED, ENDING_TIMED_OUT, ENDING_CANCELLED), exit->ending) &&
           exit->code >= 0 && exit->code <= UINT8_MAX && kept_is_sound(&exit->out, spec) &&
           kept_is_sound(&exit->err, spec);
}
