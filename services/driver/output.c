#include "services/driver/output.h"

#include "common/base/utf8.h"
#include "proto/messages/live.h"
#include "services/driver/dialer.h"
#include "services/driver/redact.h"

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
    for (size_t i = 0; i < COUNT_OF(broadcast->channels); i++) {
        buf_free(&broadcast->channels[i].held);
        buf_free(&broadcast->channels[i].unfinished);
    }
}

static void publish(Broadcast *broadcast, int64_t stream, Buf *pending) {
    Slice text = utf8_complete(buf_slice(pending));
    if (text.len) {
        Visit *visit = broadcast->visit;
        json_t *data =
            json_pack("{ss* ss so}", "call_id", broadcast->call_id, "stream",
                      stream == STDERR_FILENO ? "stderr" : "stdout", "text", json_text(text));
        live_delta(visit->driver->queue->redis, &visit->job->envelope,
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
    const Scrubber *redactor = broadcast->visit->keyring->redactor;
    Channel *channel = &broadcast->channels[stream == STDERR_FILENO];
    channel->in_gap |= bytes.len == 0;
    if (channel->in_gap && redactor) {
        bytes = slice_skip(bytes, slice_find(bytes, S("\n")));
        buf_clear(&channel->held);
        channel->in_gap = bytes.len == 0;
    }
    scrub_piece(redactor, &channel->held, &channel->unfinished, bytes);
    publish(broadcast, stream, &channel->unfinished);
}

Strings shell_environment(const Visit *visit) {
    Strings argv = {0};
    strings_add(visit->arena, &argv, ENV_PROGRAM);
    dialer_add_preview_variables(visit->driver, visit->job->envelope.session, visit->ports,
                                 visit->arena, &argv);
    keyring_add_variables(visit->keyring, true, visit->arena, &argv);
    return argv;
}

Command shell_command(Broadcast *broadcast, const char *command, int64_t timeout_s) {
    Command shell = {
        .spec = {.timeout_ms = timeout_s * SECOND_MS, .live = true},
        .on_output = on_output,
        .output_arg = broadcast,
    };
    /* Not in the shell's argv, where the command's own `pkill -f` would match it. */
    Arena *arena = broadcast->visit->arena;
    shell.spec.argv = shell_environment(broadcast->visit);
    strings_extend(arena, &shell.spec.argv,
                   STRINGS(arena_printf(arena, "OUTBOARD_=%s", command), "/bin/bash", "-c",
                           "eval \"unset OUTBOARD_; $OUTBOARD_\""));
    return shell;
}

bool shell_run(Broadcast *broadcast, Command command, CommandExit *out, Error *err) {
    Visit *visit = broadcast->visit;
    broadcast->channels[0].in_gap = broadcast->channels[1].in_gap = visit->resumed;
    if (!visit_change(visit, command, out, err)) {
        return false;
    }
    out->out = redact_kept(visit->keyring->redactor, visit->arena, out->out);
    return true;
}
