#include "services/driver/sandboxes/shell.h"

#include "proto/api/preview.h"
#include "proto/messages/live.h"
#include "services/shared/tunnel.h"

#include <inttypes.h>
#include <unistd.h>

#define BROADCAST_MAX_BYTES (16 * MIB)
#define OMISSION_NOTE_BYTES 64

/* Appends as much of one end of `bytes` as fits once repaired. Returns how many bytes that was. */
static size_t add_fitting(Buf *out, Slice bytes, size_t room, Slice (*end)(Slice, size_t)) {
    size_t start = out->len;
    for (size_t count = min_size(bytes.len, room);;) {
        Slice part = end(bytes, count);
        utf8_repair(out, part);
        if (out->len - start <= room) {
            return part.len;
        }
        /* Repair makes at most three bytes of one. */
        count = part.len - (out->len - start - room + 2) / 3;
        buf_truncate(out, start);
    }
}

Slice kept_text(Arena *arena, const Kept *kept, size_t max_bytes, bool *cut) {
    SCOPED(Buf) whole = {0};
    SCOPED(Buf) text = {0};
    Slice head = utf8_complete(kept->head);
    Slice tail = kept->tail;
    if (kept->total_bytes == (int64_t)(kept->head.len + kept->tail.len)) {
        buf_add(&whole, kept->head);
        buf_add(&whole, kept->tail);
        utf8_repair(&text, buf_slice(&whole));
        if (text.len <= max_bytes) {
            return arena_copy(arena, buf_slice(&text));
        }
        head = tail = buf_slice(&whole);
        buf_clear(&text);
    }
    size_t half = (max_bytes - OMISSION_NOTE_BYTES) / 2;
    SCOPED(Buf) ending = {0};
    size_t shown =
        add_fitting(&text, head, half, utf8_head) + add_fitting(&ending, tail, half, utf8_tail);
    buf_printf(&text, "\n[... %" PRId64 " bytes left out ...]\n",
               kept->total_bytes - (int64_t)shown);
    buf_add(&text, buf_slice(&ending));
    *cut = true;
    return arena_copy(arena, buf_slice(&text));
}

void broadcast_free(Broadcast *broadcast) {
    for (size_t i = 0; i < COUNT_OF(broadcast->outputs); i++) {
        buf_free(&broadcast->outputs[i].held);
        buf_free(&broadcast->outputs[i].unfinished);
    }
}

static void publish(Broadcast *broadcast, int64_t stream, Buf *pending) {
    Slice text = utf8_complete(buf_slice(pending));
    if (text.len) {
        SandboxStep *step = broadcast->step;
        json_t *data =
            json_pack("{ss* ss so}", "call_id", broadcast->call_id, "stream",
                      stream == STDERR_FILENO ? "stderr" : "stdout", "text", json_text(text));
        live_delta(step->driver->queue->redis, &step->job->envelope,
                   broadcast->call_id ? "tool.output" : "exec.output", data);
    }
    buf_consume(pending, text.len);
}

static void on_output(void *arg, int64_t stream, Slice bytes) {
    Broadcast *broadcast = arg;
    if (broadcast->sent_bytes > BROADCAST_MAX_BYTES) {
        return;
    }
    broadcast->sent_bytes += bytes.len;
    const Scrubber *redactor = broadcast->step->keyring->redactor;
    LiveOutput *channel = &broadcast->outputs[stream == STDERR_FILENO];
    channel->in_gap |= bytes.len == 0;
    if (channel->in_gap && redactor) {
        bytes = slice_skip(bytes, slice_find(bytes, S("\n")));
        buf_clear(&channel->held);
        channel->in_gap = bytes.len == 0;
    }
    scrub_piece(redactor, &channel->held, &channel->unfinished, bytes);
    publish(broadcast, stream, &channel->unfinished);
}

void driver_note_previews(Driver *driver, json_t *roster) {
    JSON_EACH_MEMBER (name, about, roster) {
        Slice base = json_slice_at(about, ROSTER_PREVIEWS);
        if (slice_contains(base, S("://"))) {
            buf_set(&driver->preview_base, base);
        }
    }
}

void add_preview_variables(Driver *driver, const char *session, Strings asked_ports, Arena *arena,
                           Strings *out) {
    if (driver->has_tunnels && !driver->preview_base.len) {
        OWNED(json_t) roster = roster_read(driver->queue, IGNORE_ERROR);
        driver_note_previews(driver, roster);
    }
    if (!driver->preview_base.len) {
        return;
    }
    const char *base = buf_text(&driver->preview_base);
    Strings ports = preview_ports(asked_ports, arena);
    EACH (port, ports) {
        strings_add(arena, out,
                    arena_printf(arena, "OUTBOARD_PREVIEW_URL_%s=%s", *port,
                                 preview_origin(base, session, slice_of(*port), arena)));
    }
    /* Vite refuses a Host that it has not been told of. */
    strings_add(arena, out,
                arena_printf(arena, "__VITE_ADDITIONAL_SERVER_ALLOWED_HOSTS=.%.*s",
                             SLICE_ARG(preview_domain(base))));
}

Strings shell_environment(const SandboxStep *step) {
    Strings argv = {0};
    strings_add(step->arena, &argv, ENV_PROGRAM);
    add_preview_variables(step->driver, step->job->envelope.session, step->ports, step->arena,
                          &argv);
    keyring_add_variables(step->keyring, true, step->arena, &argv);
    return argv;
}

Command shell_command(Broadcast *broadcast, const char *command, int64_t timeout_s) {
    Command shell = {
        .spec = {.timeout_ms = timeout_s * SECOND_MS, .live = true},
        .on_output = on_output,
        .output_arg = broadcast,
    };
    /* Not in the shell's argv, where the command's own `pkill -f` would match it. */
    Arena *arena = broadcast->step->arena;
    shell.spec.argv = shell_environment(broadcast->step);
    strings_extend(arena, &shell.spec.argv,
                   STRINGS(arena_printf(arena, "OUTBOARD_=%s", command), "/bin/bash", "-c",
                           (LOAD_EXPORTS "eval \"unset OUTBOARD_; $OUTBOARD_\"")));
    return shell;
}

bool shell_run(Broadcast *broadcast, Command command, CommandExit *out, Error *err) {
    SandboxStep *step = broadcast->step;
    broadcast->outputs[0].in_gap = broadcast->outputs[1].in_gap = step->resumed;
    if (!step_execute(step, command, out, err)) {
        return false;
    }
    out->out = redact_kept(step->keyring->redactor, step->arena, out->out);
    return true;
}

bool shell_run_read_only(Broadcast *broadcast, Command command, CommandExit *out, Error *err) {
    SandboxStep *step = broadcast->step;
    Strings argv = {0};
    strings_add(step->arena, &argv, READ_ONLY_PROGRAM);
    strings_extend(step->arena, &argv, command.spec.argv);
    command.spec.argv = argv;
    if (!step_inspect(step, command, out, err)) {
        return false;
    }
    out->out = redact_kept(step->keyring->redactor, step->arena, out->out);
    return true;
}

extern const Assets DRIVER_ASSETS;

const char *background_id(const SandboxStep *step) {
    return id_make(step->arena, "proc", sha256(slice_of(step->id)));
}

Command background_command(const SandboxStep *step, const char *line, Strings args) {
    Command command = {.spec = {.timeout_ms = MINUTE_MS, .keep_bytes = KIB},
                       .input = slice_of(line)};
    /* Not as script_command would, since the process must get the PATH that commands have. */
    command.spec.argv = shell_environment(step);
    strings_extend(
        step->arena, &command.spec.argv,
        STRINGS("/bin/bash", "-c", asset_get(&DRIVER_ASSETS, "process.sh").data, "process.sh"));
    strings_extend(step->arena, &command.spec.argv, args);
    return command;
}

bool background_start_in(SandboxStep *step, const char *line, const char *refusal_code,
                         SpawnResult *out, Error *err) {
    Arena *arena = step->arena;
    const char *id = background_id(step);
    Command command = background_command(step, line, STRINGS("start", id));
    CommandExit exit;
    if (!step_execute(step, command, &exit, err) || !exit_check(&exit, refusal_code, err)) {
        return false;
    }
    *out = (SpawnResult){id, arena_printf(arena, PROCESSES_PATH "/%s/log", id)};
    slice_to_int(slice_trim(exit.out.head), &out->pid);
    return true;
}
