#include "services/driver/clients/envoy.h"

#include "common/base/log.h"
#include "common/crypto/hash.h"
#include "common/io/file.h"
#include "proto/messages/envoy.h"
#include "services/driver/clients/envoy_streams.h"

#include <fcntl.h>
#include <unistd.h>

/* How long past a command's own end an outage is waited out, before the machine is given up. */
#define OUTAGE_MS (2 * MINUTE_MS)
/* It holds each durable command's slot, and the provider's id for it. */
#define COMMANDS_FOLDER "commands"
#define RELEASED_MAX_BYTES (16 * KIB)

typedef struct {
    SandboxClient client;
    RemoteMachine machine;
    const char *folder;
    FiberGroup *streams;
    bool gone;
    Buf released; /* The next command clears these slots away. */
    Arena arena;
} EnvoyClient;

/* This is our side of one command. */
typedef struct {
    EnvoyClient *envoy;
    const Command *command;
    const char *path; /* The command's record is here. */
    const char *slot;
    const char *remote_id;
    int64_t input_parts;
    int64_t last_output;
    int64_t spooled_bytes;
    Buf result;
    FiberGroup recorder;
    Arena arena;
} EnvoyCall;

static void call_free(EnvoyCall *call) {
    buf_free(&call->result);
    arena_free(&call->arena);
}
DEFINE_SCOPED(EnvoyCall, call_free)

/* Leaves `slot` NULL if the command has no record. */
static bool recall(EnvoyCall *call, const char *command_id, Error *err) {
    Arena *arena = &call->arena;
    SCOPED(Buf) record = {.limit = KIB};
    call->path = arena_printf(arena, "%s/" COMMANDS_FOLDER "/%s", call->envoy->folder, command_id);
    if (!file_read(call->path, &record, err)) {
        return error_is(err, ERR_NOT_FOUND);
    }
    Slice rest = buf_slice(&record);
    call->slot = arena_text(arena, slice_split(&rest, ' '));
    call->remote_id = arena_text(arena, rest);
    return true;
}

static bool record(EnvoyCall *call, Error *err) {
    const char *text = arena_printf(&call->arena, "%s %s", call->slot, call->remote_id);
    return file_replace(call->path, slice_of(text), 0600, FILE_SURVIVES_CRASH, err);
}

/* Without it, a successor finds the command by its slot. */
static void record_name(void *call) {
    record(call, IGNORE_ERROR);
}

static void on_named(RemoteProgram *program) {
    EnvoyCall *call = program->arg;
    call->remote_id = arena_text(&call->arena, buf_slice(&program->id));
    group_spawn(&call->recorder, record_name, call);
}

static void on_line(RemoteProgram *program, Slice line) {
    EnvoyCall *call = program->arg;
    const Command *command = call->command;
    SCOPED(Buf) bytes = {0};
    const SandboxClient *client = &call->envoy->client;
    int64_t stream = 0;
    int64_t port = 0;
    if (line_is_result(line) || slice_is(line, ENVOY_WITHDRAWN) || slice_is(line, ENVOY_BEGUN)) {
        buf_set(&call->result, line);
    } else if (client->on_origin_wanted && line_take_origin(line, &port)) {
        client->on_origin_wanted(client->origin_arg, port);
    } else if (command && command->on_output &&
               line_take_output(line, &call->last_output, &stream, &bytes)) {
        command->on_output(command->output_arg, stream, buf_slice(&bytes));
    }
}

/* When what a command is doing cannot be known, only stopping the machine makes sure of it. */
static bool lose(EnvoyClient *envoy, Error *err) {
    if (!error_is(err, ERR_CANCELLED)) {
        log_warn("giving up on a sandbox: %s", err->message);
        envoy->gone = true;
        fail(err, ERR_CLOSED, "the sandbox was lost: %s", err->message);
    }
    return false;
}

static bool fail_unsent(EnvoyClient *envoy, Error *err) {
    envoy->gone |= error_is(err, ERR_CLOSED);
    if (envoy->gone) {
        return fail(err, ERR_SANDBOX_STOPPED, "the sandbox has stopped");
    }
    return false;
}

/* Sends a `kill` or a `withdraw`. */
static bool ask(EnvoyCall *call, const char *action, Error *err) {
    SCOPED(Shield) shield = fiber_shield();
    SCOPED(RemoteProgram) program =
        envoy_program(&call->envoy->machine, STRINGS(action, call->slot), (Strings){0});
    program.on_line = on_line;
    program.arg = call;
    program.may_have_run = true;
    return (program.machine.api->follow(&program, deadline_in(OUTAGE_MS), err) &&
            remote_check(&program, err)) ||
           lose(call->envoy, err);
}

static bool envoy_knows(SandboxClient *client, const char *command_id, bool *known, Error *err) {
    EnvoyClient *envoy = (EnvoyClient *)client;
    SCOPED(EnvoyCall) call = {envoy};
    if (!recall(&call, command_id, err) ||
        (call.slot && !*call.remote_id && !ask(&call, ENVOY_WITHDRAW, err))) {
        return false;
    }
    *known = call.slot && !slice_is(buf_slice(&call.result), ENVOY_WITHDRAWN);
    return *known || path_remove(call.path, err);
}

static void release_slot(EnvoyClient *envoy, const char *slot) {
    if (envoy->released.len < RELEASED_MAX_BYTES) {
        buf_printf(&envoy->released, "%s,", slot);
    }
}

static void envoy_release(SandboxClient *client, const char *command_id) {
    EnvoyClient *envoy = (EnvoyClient *)client;
    SCOPED(EnvoyCall) call = {envoy};
    if (recall(&call, command_id, IGNORE_ERROR) && call.slot) {
        release_slot(envoy, call.slot);
        path_remove(call.path, IGNORE_ERROR);
    }
}

static bool upload_part(EnvoyCall *call, Slice bytes, Error *err) {
    const RemoteMachine *machine = &call->envoy->machine;
    const char *name = arena_printf(&call->arena, "%s.%ld", call->slot, call->input_parts);
    call->input_parts += bytes.len > 0;
    return bytes.len == 0 || machine->api->upload(machine, ENVOY_SLOTS, name, bytes, 0600, err);
}

/* All of it is there before the command starts, so a crash of ours cannot pass for its end. */
static bool upload_input(EnvoyCall *call, Error *err) {
    const Command *command = call->command;
    size_t part_bytes = call->envoy->machine.api->upload_max_bytes;
    for (Slice rest = command->input; rest.len; rest = slice_skip(rest, part_bytes)) {
        if (!upload_part(call, slice_head(rest, part_bytes), err)) {
            return false;
        }
    }
    for (bool more = command->input_fd; more;) {
        SCOPED(Buf) part = {0};
        if (!fd_read(command->input_fd, &part, part_bytes, err) ||
            !upload_part(call, buf_slice(&part), err)) {
            return false;
        }
        more = part.len > 0;
    }
    return true;
}

static RemoteProgram run_program(EnvoyCall *call) {
    const CommandSpec *spec = &call->command->spec;
    EnvoyClient *envoy = call->envoy;
    Arena *arena = &call->arena;
    const char *flags = arena_printf(arena, "-%s%s", spec->live ? ENVOY_FLAG_LIVE : "",
                                     spec->merge_outputs ? ENVOY_FLAG_MERGE : "");
    Strings args = STRINGS(ENVOY_RUN, call->slot, arena_text(arena, SLICE_INT(spec->timeout_ms)),
                           arena_text(arena, SLICE_INT(spec->keep_bytes)),
                           arena_text(arena, SLICE_INT(spec->spool_bytes)), flags,
                           arena_text(arena, SLICE_INT(call->input_parts)),
                           envoy->released.len ? buf_text(&envoy->released) : ",");
    RemoteProgram program = envoy_program(&envoy->machine, args, spec->argv);
    buf_clear(&envoy->released);
    buf_add_text(&program.id, call->remote_id);
    program.on_line = on_line;
    program.on_named = spec->durable ? on_named : NULL;
    program.arg = call;
    return program;
}

static bool await_exit(EnvoyCall *call, bool begun, Error *err) {
    SCOPED(RemoteProgram) program = run_program(call);
    program.may_have_run = begun;
    bool exited = program.machine.api->follow(
        &program, deadline_in(call->command->spec.timeout_ms + OUTAGE_MS), err);
    group_join(&call->recorder, NO_DEADLINE);
    if (exited) {
        return remote_check(&program, err) || lose(call->envoy, err);
    }
    if (error_is(err, ERR_CANCELLED)) {
        return *call->command->kill_on_cancel && ask(call, ENVOY_KILL, err);
    }
    return (program.may_have_run ? lose : fail_unsent)(call->envoy, err);
}

/* The sink gets the whole file or none of it, by way of a nameless one on the driver. */
static bool download(EnvoyCall *call, const char *part, int64_t max_bytes, SpoolSink *sink,
                     Error *err) {
    EnvoyClient *envoy = call->envoy;
    const char *path = arena_printf(&call->arena, ENVOY_SLOTS "/%s.%s", call->slot, part);
    const char *copy = arena_printf(&call->arena, "%s/download-%p", envoy->folder, (void *)call);
    SCOPED(Fd) fd = file_open(copy, O_RDWR | O_CREAT | O_TRUNC, 0600, err);
    path_remove(copy, IGNORE_ERROR);
    if (fd < 0 || !envoy->machine.api->download(&envoy->machine, path, fd, max_bytes, err)) {
        return (error_is(err, ERR_CLOSED) || error_is(err, ERR_NOT_FOUND)) && lose(envoy, err);
    }
    lseek(fd, 0, SEEK_SET);
    for (;;) {
        SCOPED(Buf) chunk = {0};
        if (!fd_read(fd, &chunk, GUEST_CHUNK_BYTES, err)) {
            return false;
        }
        if (chunk.len == 0 || !sink(call, buf_slice(&chunk), err)) {
            return chunk.len == 0;
        }
    }
}

static bool add_to_result(void *call, Slice bytes, Error *err) {
    buf_add(&((EnvoyCall *)call)->result, bytes);
    return true;
}

static bool read_result(EnvoyCall *call, Arena *arena, CommandExit *exit, Error *err) {
    SCOPED(Shield) shield = fiber_shield();
    return (call->result.len ||
            download(call, SLOT_RESULT, ENVOY_LINE_MAX_BYTES, add_to_result, err)) &&
           line_read_result(slice_first_line(buf_slice(&call->result)), &call->command->spec, arena,
                            exit, err);
}

static bool pass_spool(void *arg, Slice bytes, Error *err) {
    EnvoyCall *call = arg;
    call->spooled_bytes += (int64_t)bytes.len;
    return call->command->sink(call->command->sink_arg, bytes, err);
}

static bool read_spool(EnvoyCall *call, const CommandExit *exit, Error *err) {
    int64_t limit = call->command->spec.spool_bytes;
    int64_t total = exit->out.total_bytes;
    if (!limit || (total <= limit && (exit->code != 0 || total == 0))) {
        return true;
    }
    if (total > limit) {
        return fail(err, ERR_TOO_LARGE, "it is over the limit of %ld MiB", limit / MIB);
    }
    if (!download(call, SLOT_SPOOL, total, pass_spool, err)) {
        return false;
    }
    if (call->spooled_bytes != total) {
        return fail(err, ERR_SYSTEM, "the sandbox could not keep all of a command's output");
    }
    return true;
}

static bool envoy_run(SandboxClient *client, const Command *command, Arena *arena, CommandExit *out,
                      Error *err) {
    EnvoyClient *envoy = (EnvoyClient *)client;
    SCOPED(EnvoyCall) call = {envoy, command, .remote_id = ""};
    bool durable = command->spec.durable;
    if (durable && !recall(&call, command->id, err)) {
        return false;
    }
    bool begun = call.slot != NULL;
    if (!begun) {
        call.slot = id_make(&call.arena, "slot", random_digest());
        if (!upload_input(&call, err) || (durable && !record(&call, err))) {
            return fail_unsent(envoy, err);
        }
    }
    CommandExit exit;
    bool ran = await_exit(&call, begun, err) && read_result(&call, arena, &exit, err) &&
               read_spool(&call, &exit, err);
    if (!durable) {
        release_slot(envoy, call.slot);
    }
    if (ran) {
        *out = exit;
    }
    return ran;
}

static Socket *envoy_open_stream(SandboxClient *client, const StreamRequest *request, Error *err) {
    EnvoyClient *envoy = (EnvoyClient *)client;
    Socket *socket = envoy_stream_open(&envoy->machine, envoy->streams, request, err);
    envoy->gone |= !socket && error_is(err, ERR_CLOSED);
    return socket;
}

static bool envoy_alive(const SandboxClient *client) {
    return !((const EnvoyClient *)client)->gone;
}

static void envoy_free(SandboxClient *client) {
    EnvoyClient *envoy = (EnvoyClient *)client;
    buf_free(&envoy->released);
    arena_free(&envoy->arena);
    free(envoy);
}

bool envoy_client_reset(const char *folder, Error *err) {
    SCOPED(Arena) arena = {0};
    const char *commands = path_join(&arena, folder, COMMANDS_FOLDER);
    return path_remove(commands, err) && folder_make(commands, 0700, err);
}

SandboxClient *envoy_client_new(const RemoteMachine *machine, const char *folder,
                                FiberGroup *streams) {
    EnvoyClient *envoy = NEW(EnvoyClient);
    envoy->client = (SandboxClient){envoy_alive,   envoy_free,       NULL, envoy_knows, envoy_run,
                                    envoy_release, envoy_open_stream};
    envoy->machine = remote_machine_copy(machine, &envoy->arena);
    envoy->folder = arena_text(&envoy->arena, slice_of(folder));
    envoy->streams = streams;
    return &envoy->client;
}

void envoy_client_close(SandboxClient *client) {
    ((EnvoyClient *)client)->gone = true;
}
