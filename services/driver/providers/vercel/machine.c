#include "services/driver/providers/vercel/machine.h"

#include "common/base/log.h"
#include "common/crypto/encoding.h"
#include "common/crypto/hash.h"
#include "common/io/file.h"
#include "proto/messages/envoy.h"
#include "services/driver/providers/environment.h"
#include "services/driver/providers/vercel/files.h"
#include "services/driver/providers/vercel/lines.h"

/* How long past a command's own end an outage is waited out, before the machine is given up. */
#define OUTAGE_MS (2 * MINUTE_MS)
/* A multiple of 3, and well under Linux's limit for one argument once encoded. */
#define ARGV_PIECE_BYTES (48 * KIB)
#define RELEASED_MAX_BYTES (16 * KIB)

/* One command, from our side. */
typedef struct {
    Machine *machine;
    const Command *command;
    const char *path; /* of its record */
    const char *slot;
    const char *vercel_id;
    int64_t input_parts;
    int64_t last_output;
    int64_t spooled_bytes;
    Buf result;
    FiberGroup recorder;
    Arena arena;
} Errand;

static void errand_free(Errand *errand) {
    buf_free(&errand->result);
    arena_free(&errand->arena);
}
DEFINE_SCOPED(Errand, errand_free)

Remote envoy_remote(const Machine *machine, Strings args, Strings argv) {
    SCOPED(Arena) arena = {0};
    SCOPED(Buf) joined = {0};
    EACH (arg, argv) {
        buf_add(&joined, (Slice){*arg, strlen(*arg) + 1});
    }
    Strings all = {0};
    strings_extend(&arena, &all, args);
    for (Slice rest = buf_slice(&joined); rest.len; rest = slice_skip(rest, ARGV_PIECE_BYTES)) {
        SCOPED(Buf) piece = {0};
        base64_encode(&piece, slice_head(rest, ARGV_PIECE_BYTES));
        strings_add(&arena, &all, arena_text(&arena, buf_slice(&piece)));
    }
    json_t *request = remote_request(ENVOY_PATH, all, false);
    json_t *env = json_at(request, "env");
    for (const Variable *variable = SANDBOX_ENVIRONMENT; variable->name; variable++) {
        json_object_set_new(env, variable->name, json_string(variable->value));
    }
    EACH (route, machine->routes) {
        Slice url = slice_of(*route);
        const char *name = arena_text(&arena, slice_split(&url, '='));
        json_object_set_new(env, name, json_text(url));
    }
    /* The image's own has git-lfs fetch the files that pointers stand for. */
    json_object_set_new(env, "GIT_CONFIG_SYSTEM", json_string(ENVOY_FOLDER "/gitconfig"));
    return (Remote){machine->api, machine->session, request};
}

/* Leaves `slot` NULL if the command has no record. */
static bool recall(Errand *errand, const char *command_id, Error *err) {
    Arena *arena = &errand->arena;
    SCOPED(Buf) record = {.limit = KIB};
    errand->path =
        arena_printf(arena, "%s/" COMMANDS_FOLDER "/%s", errand->machine->folder, command_id);
    if (!file_read(errand->path, &record, err)) {
        return error_is(err, ERR_NOT_FOUND);
    }
    Slice rest = buf_slice(&record);
    errand->slot = arena_text(arena, slice_split(&rest, ' '));
    errand->vercel_id = arena_text(arena, rest);
    return true;
}

static bool record(Errand *errand, Error *err) {
    const char *text = arena_printf(&errand->arena, "%s %s", errand->slot, errand->vercel_id);
    return file_replace(errand->path, slice_of(text), 0600, FILE_SURVIVES_CRASH, err);
}

/* Without it, a successor finds the command by its slot. */
static void record_name(void *errand) {
    record(errand, IGNORE_ERROR);
}

static void on_named(Remote *remote) {
    Errand *errand = remote->arg;
    errand->vercel_id = arena_text(&errand->arena, buf_slice(&remote->id));
    group_spawn(&errand->recorder, record_name, errand);
}

static void on_line(Remote *remote, Slice line) {
    Errand *errand = remote->arg;
    const Command *command = errand->command;
    SCOPED(Buf) bytes = {0};
    int64_t stream = 0;
    if (line_is_result(line) || slice_is(line, ENVOY_WITHDRAWN) || slice_is(line, ENVOY_BEGUN)) {
        buf_set(&errand->result, line);
    } else if (command && command->on_output &&
               line_take_output(line, &errand->last_output, &stream, &bytes)) {
        command->on_output(command->output_arg, stream, buf_slice(&bytes));
    }
}

/* When what a command is doing cannot be known, only stopping the machine makes sure of it. */
static bool lose(Machine *machine, Error *err) {
    if (!error_is(err, ERR_CANCELLED)) {
        log_warn("giving up on a sandbox: %s", err->message);
        machine->gone = true;
        fail(err, ERR_CLOSED, "the sandbox was lost: %s", err->message);
    }
    return false;
}

static bool fail_unsent(Machine *machine, Error *err) {
    machine->gone |= error_is(err, ERR_CLOSED);
    return machine->gone && fail(err, ERR_SANDBOX_STOPPED, "the sandbox has stopped");
}

/* For a `kill` or a `withdraw`. */
static bool ask(Errand *errand, const char *action, Error *err) {
    SCOPED(Shield) shield = fiber_shield();
    SCOPED(Remote) remote =
        envoy_remote(errand->machine, STRINGS(action, errand->slot), (Strings){0});
    remote.on_line = on_line;
    remote.arg = errand;
    remote.may_have_run = true;
    return (remote_follow(&remote, deadline_in(OUTAGE_MS), err) && remote_check(&remote, err)) ||
           lose(errand->machine, err);
}

bool vercel_knows(Machine *machine, const char *command_id, bool *known, Error *err) {
    SCOPED(Errand) errand = {machine};
    if (!recall(&errand, command_id, err) ||
        (errand.slot && !*errand.vercel_id && !ask(&errand, ENVOY_WITHDRAW, err))) {
        return false;
    }
    *known = errand.slot && !slice_is(buf_slice(&errand.result), ENVOY_WITHDRAWN);
    return *known || path_remove(errand.path, err);
}

static void release_slot(Machine *machine, const char *slot) {
    if (machine->released.len < RELEASED_MAX_BYTES) {
        buf_printf(&machine->released, "%s,", slot);
    }
}

void vercel_release(Machine *machine, const char *command_id) {
    SCOPED(Errand) errand = {machine};
    if (recall(&errand, command_id, IGNORE_ERROR) && errand.slot) {
        release_slot(machine, errand.slot);
        path_remove(errand.path, IGNORE_ERROR);
    }
}

static bool upload_part(Errand *errand, Slice bytes, Error *err) {
    const Machine *machine = errand->machine;
    const char *name = arena_printf(&errand->arena, "%s.%ld", errand->slot, errand->input_parts);
    errand->input_parts += bytes.len > 0;
    return bytes.len == 0 ||
           vercel_upload(machine->api, machine->session, ENVOY_SLOTS, name, bytes, 0600, err);
}

/* All of it is there before the command starts, so a crash of ours cannot pass for its end. */
static bool upload_input(Errand *errand, Error *err) {
    const Command *command = errand->command;
    for (Slice rest = command->input; rest.len; rest = slice_skip(rest, UPLOAD_MAX_BYTES)) {
        if (!upload_part(errand, slice_head(rest, UPLOAD_MAX_BYTES), err)) {
            return false;
        }
    }
    for (bool more = command->input_fd; more;) {
        SCOPED(Buf) part = {0};
        if (!fd_read(command->input_fd, &part, UPLOAD_MAX_BYTES, err) ||
            !upload_part(errand, buf_slice(&part), err)) {
            return false;
        }
        more = part.len > 0;
    }
    return true;
}

static Remote run_remote(Errand *errand) {
    const CommandSpec *spec = &errand->command->spec;
    Machine *machine = errand->machine;
    Arena *arena = &errand->arena;
    const char *flags = arena_printf(arena, "-%s%s", spec->live ? ENVOY_FLAG_LIVE : "",
                                     spec->merge_outputs ? ENVOY_FLAG_MERGE : "");
    Strings args = STRINGS(ENVOY_RUN, errand->slot, arena_text(arena, SLICE_INT(spec->timeout_ms)),
                           arena_text(arena, SLICE_INT(spec->keep_bytes)),
                           arena_text(arena, SLICE_INT(spec->spool_bytes)), flags,
                           arena_text(arena, SLICE_INT(errand->input_parts)),
                           machine->released.len ? buf_text(&machine->released) : ",");
    Remote remote = envoy_remote(machine, args, spec->argv);
    buf_clear(&machine->released);
    buf_add_text(&remote.id, errand->vercel_id);
    remote.on_line = on_line;
    remote.on_named = spec->durable ? on_named : NULL;
    remote.arg = errand;
    return remote;
}

static bool await_exit(Errand *errand, bool begun, Error *err) {
    SCOPED(Remote) remote = run_remote(errand);
    remote.may_have_run = begun;
    bool exited =
        remote_follow(&remote, deadline_in(errand->command->spec.timeout_ms + OUTAGE_MS), err);
    group_join(&errand->recorder, NO_DEADLINE);
    if (exited) {
        return remote_check(&remote, err) || lose(errand->machine, err);
    }
    if (error_is(err, ERR_CANCELLED)) {
        return *errand->command->kill_on_cancel && ask(errand, ENVOY_KILL, err);
    }
    return (remote.may_have_run ? lose : fail_unsent)(errand->machine, err);
}

static bool download(Errand *errand, const char *part, int64_t max_bytes, SpoolSink *sink,
                     Error *err) {
    Machine *machine = errand->machine;
    const char *path = arena_printf(&errand->arena, ENVOY_SLOTS "/%s.%s", errand->slot, part);
    return vercel_download(machine->api, machine->session, path, max_bytes, machine->folder, sink,
                           errand, err) ||
           ((error_is(err, ERR_CLOSED) || error_is(err, ERR_NOT_FOUND)) && lose(machine, err));
}

static bool add_to_result(void *errand, Slice bytes, Error *err) {
    buf_add(&((Errand *)errand)->result, bytes);
    return true;
}

static bool read_result(Errand *errand, Arena *arena, CommandExit *exit, Error *err) {
    SCOPED(Shield) shield = fiber_shield();
    return (errand->result.len ||
            download(errand, SLOT_RESULT, ENVOY_LINE_MAX_BYTES, add_to_result, err)) &&
           line_read_result(slice_first_line(buf_slice(&errand->result)), &errand->command->spec,
                            arena, exit, err);
}

static bool pass_spool(void *arg, Slice bytes, Error *err) {
    Errand *errand = arg;
    errand->spooled_bytes += (int64_t)bytes.len;
    return errand->command->sink(errand->command->sink_arg, bytes, err);
}

static bool read_spool(Errand *errand, const CommandExit *exit, Error *err) {
    int64_t limit = errand->command->spec.spool_bytes;
    int64_t total = exit->out.total_bytes;
    if (!limit || (total <= limit && (exit->code != 0 || total == 0))) {
        return true;
    }
    if (total > limit) {
        return fail(err, ERR_TOO_LARGE, "it is over the limit of %ld MiB", limit / MIB);
    }
    return download(errand, SLOT_SPOOL, total, pass_spool, err) &&
           (errand->spooled_bytes == total ||
            fail(err, ERR_SYSTEM, "the sandbox could not keep all of a command's output"));
}

bool vercel_run(Machine *machine, const Command *command, Arena *arena, CommandExit *out,
                Error *err) {
    SCOPED(Errand) errand = {machine, command, .vercel_id = ""};
    bool durable = command->spec.durable;
    if (durable && !recall(&errand, command->id, err)) {
        return false;
    }
    bool begun = errand.slot != NULL;
    if (!begun) {
        errand.slot = id_make(&errand.arena, "slot", random_digest());
        if (!upload_input(&errand, err) || (durable && !record(&errand, err))) {
            return fail_unsent(machine, err);
        }
    }
    CommandExit exit;
    bool ran = await_exit(&errand, begun, err) && read_result(&errand, arena, &exit, err) &&
               read_spool(&errand, &exit, err);
    if (!durable) {
        release_slot(machine, errand.slot);
    }
    if (ran) {
        *out = exit;
    }
    return ran;
}
