#include "services/driver/clients/envoy_protocol.h"

#include "common/crypto/encoding.h"
#include "proto/messages/envoy.h"

#include <inttypes.h>
#include <string.h>

/* This is a multiple of 3, and well under Linux's limit for one argument once it is encoded. */
#define ARGV_PIECE_BYTES (48 * KIB)

RemoteMachine remote_machine_copy(const RemoteMachine *machine, Arena *arena) {
    return (RemoteMachine){machine->api, arena_text(arena, slice_of(machine->id)),
                           strings_copy(arena, machine->env)};
}

RemoteProgram remote_program(const RemoteMachine *machine, Strings argv) {
    RemoteProgram program = {.line.limit = ENVOY_LINE_MAX_BYTES};
    program.machine = remote_machine_copy(machine, &program.arena);
    program.argv = strings_copy(&program.arena, argv);
    return program;
}

void remote_free(RemoteProgram *program) {
    buf_free(&program->id);
    buf_free(&program->errors);
    buf_free(&program->line);
    arena_free(&program->arena);
}

void remote_take_output(RemoteProgram *program, Slice bytes) {
    for (size_t end; (end = slice_find(bytes, S("\n"))) != NOT_FOUND;
         bytes = slice_skip(bytes, end + 1)) {
        buf_add(&program->line, slice_head(bytes, end));
        if (program->on_line && !program->line.overflowed) {
            program->on_line(program, buf_slice(&program->line));
        }
        buf_clear(&program->line);
    }
    buf_add(&program->line, bytes);
}

bool remote_check(const RemoteProgram *program, Error *err) {
    Slice errors = slice_trim(buf_slice(&program->errors));
    return program->exit_code == 0 ||
           fail(err, program->machine.api->error_code, "%.*s%s(exit code %" PRId64 ")",
                SLICE_ARG(errors), errors.len ? " " : "", program->exit_code);
}

RemoteProgram envoy_program(const RemoteMachine *machine, Strings args, Strings argv) {
    SCOPED(Arena) arena = {0};
    SCOPED(Buf) joined = {0};
    EACH (arg, argv) {
        buf_add(&joined, (Slice){*arg, strlen(*arg) + 1});
    }
    Strings all = STRINGS(ENVOY_PATH);
    strings_extend(&arena, &all, args);
    for (Slice rest = buf_slice(&joined); rest.len; rest = slice_skip(rest, ARGV_PIECE_BYTES)) {
        SCOPED(Buf) piece = {0};
        base64_encode(&piece, slice_head(rest, ARGV_PIECE_BYTES));
        strings_add(&arena, &all, arena_text(&arena, buf_slice(&piece)));
    }
    return remote_program(machine, all);
}

static bool take_int(Slice *line, int64_t min, int64_t max, int64_t *out) {
    return slice_to_int(slice_split(line, ' '), out) && *out >= min && *out <= max;
}

static bool take_bytes(Slice *line, Arena *arena, Slice *out) {
    SCOPED(Buf) bytes = {0};
    bool sound = base64_decode(&bytes, slice_split(line, ' '));
    *out = arena_copy(arena, buf_slice(&bytes));
    return sound;
}

static bool take_kept(Slice *line, Arena *arena, Kept *kept) {
    return take_int(line, 0, INT64_MAX, &kept->total_bytes) &&
           take_bytes(line, arena, &kept->head) && take_bytes(line, arena, &kept->tail);
}

bool line_take_output(Slice line, int64_t *last, int64_t *stream, Buf *bytes) {
    int64_t number = 0;
    bool fresh = slice_take_prefix(&line, S(ENVOY_OUTPUT " ")) &&
                 take_int(&line, *last + 1, INT64_MAX - 1, &number) &&
                 take_int(&line, 1, 2, stream) && base64_decode(bytes, line);
    *last = fresh ? number : *last;
    return fresh;
}

bool line_take_origin(Slice line, int64_t *port) {
    return slice_take_prefix(&line, S(ENVOY_ORIGIN " ")) && take_int(&line, 1, UINT16_MAX, port);
}

bool line_is_result(Slice line) {
    return slice_starts_with(line, S(ENVOY_EXIT " ")) ||
           slice_starts_with(line, S(ENVOY_FAILED " "));
}

bool line_read_result(Slice line, const CommandSpec *spec, Arena *arena, CommandExit *out,
                      Error *err) {
    Slice kind = slice_split(&line, ' ');
    Slice why;
    if (slice_is(kind, ENVOY_FAILED) && take_bytes(&line, arena, &why)) {
        return fail(err, ERR_SYSTEM, "in the sandbox: %s", why.data);
    }
    CommandExit exit = {.ending = arena_text(arena, slice_split(&line, ' '))};
    if (!slice_is(kind, ENVOY_EXIT) || !take_int(&line, 0, UINT8_MAX, &exit.code) ||
        !take_kept(&line, arena, &exit.out) || !take_kept(&line, arena, &exit.err) ||
        !exit_is_sound(&exit, spec)) {
        return fail(err, ERR_CLOSED, "the sandbox was lost: it reported nonsense");
    }
    *out = exit;
    return true;
}
