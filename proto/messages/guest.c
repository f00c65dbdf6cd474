#include "proto/messages/guest.h"

#include <endian.h>
#include <string.h>
#include <sys/utsname.h>

static const WireField KEPT_FIELDS[] = {
    FIELD("head", Kept, head),
    FIELD("tail", Kept, tail),
    FIELD("total_bytes", Kept, total_bytes),
};
static const WireType WIRE_KEPT = WIRE_TYPE(Kept, KEPT_FIELDS);

static const WireField EXIT_FIELDS[] = {
    FIELD("code", CommandExit, code),
    FIELD("ending", CommandExit, ending, .required = true),
    STRUCT_FIELD("out", CommandExit, out, WIRE_KEPT),
    STRUCT_FIELD("err", CommandExit, err, WIRE_KEPT),
    FIELD("limit", CommandExit, limit, .valid = limit_name_valid),
};
static const WireType WIRE_EXIT = WIRE_TYPE(CommandExit, EXIT_FIELDS);

static const WireField COMMAND_FIELDS[] = {
    FIELD("argv", CommandSpec, argv, .required = true),
    FIELD("timeout_ms", CommandSpec, timeout_ms, .required = true),
    FIELD("keep_bytes", CommandSpec, keep_bytes),
    FIELD("spool_bytes", CommandSpec, spool_bytes),
    FIELD("merge_outputs", CommandSpec, merge_outputs),
    FIELD("live", CommandSpec, live),
    FIELD("durable", CommandSpec, durable),
    FIELD("prints", CommandSpec, prints),
    FIELD("overwrites", CommandSpec, overwrites),
};
static const WireType WIRE_COMMAND = WIRE_TYPE(CommandSpec, COMMAND_FIELDS);

static const WireField FRAME_FIELDS[] = {
    FIELD("kind", GuestFrame, kind, .required = true),
    FIELD("id", GuestFrame, id),
    FIELD("version", GuestFrame, version),
    FIELD("epoch", GuestFrame, epoch),
    FIELD("offset", GuestFrame, offset),
    FIELD("stream", GuestFrame, stream),
    FIELD("data", GuestFrame, data),
    STRUCT_FIELD("command", GuestFrame, command, WIRE_COMMAND),
    STRUCT_FIELD("exit", GuestFrame, exit, WIRE_EXIT),
    FIELD("streams", GuestFrame, streams),
    FIELD("rows", GuestFrame, rows),
    FIELD("columns", GuestFrame, columns),
};
const WireType WIRE_GUEST_FRAME = WIRE_TYPE(GuestFrame, FRAME_FIELDS);

void guest_frame_send(Socket *socket, const GuestFrame *frame) {
    SCOPED(Buf) bytes = {0};
    uint32_t len = 0;
    buf_add(&bytes, (Slice){(const char *)&len, sizeof len});
    wire_encode(&bytes, &WIRE_GUEST_FRAME, frame);
    len = htobe32((uint32_t)(bytes.len - sizeof len));
    memcpy(bytes.data, &len, sizeof len);
    socket_send(socket, buf_slice(&bytes));
}

bool guest_frame_take(Buf *input, Arena *arena, GuestFrame **frame, Error *err) {
    uint32_t len = 0;
    *frame = NULL;
    if (input->len < sizeof len) {
        return true;
    }
    memcpy(&len, input->data, sizeof len);
    len = be32toh(len);
    if (len > GUEST_FRAME_MAX_BYTES) {
        return fail(err, ERR_TOO_LARGE, "a frame is over %ld bytes", GUEST_FRAME_MAX_BYTES);
    }
    if (input->len - sizeof len < len) {
        return true;
    }
    *frame = wire_decode(arena, &WIRE_GUEST_FRAME, (Slice){input->data + sizeof len, len}, err);
    buf_consume(input, sizeof len + len);
    return *frame != NULL;
}

GuestFrame *guest_frame_read(Socket *socket, Buf *input, Arena *arena, Deadline deadline,
                             Error *err) {
    GuestFrame *frame = NULL;
    while (guest_frame_take(input, arena, &frame, err) && !frame &&
           socket_read(socket, input, deadline, err)) {
    }
    return frame;
}

#define SPARE_PROCESSES 64

void limits_add_args(const Limits *limits, Arena *arena, Strings *argv) {
    int64_t values[] = {limits->memory_bytes, limits->processes, limits->cpus, limits->disk_bytes};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        strings_add(arena, argv, arena_text(arena, SLICE_INT(values[i])));
    }
}

bool limits_from_args(Strings args, Limits *out) {
    int64_t *values[] = {&out->memory_bytes, &out->processes, &out->cpus, &out->disk_bytes};
    bool valid = args.count == COUNT_OF(values);
    for (size_t i = 0; valid && i < COUNT_OF(values); i++) {
        valid = slice_to_int(slice_of(args.items[i]), values[i]);
    }
    return valid;
}

int64_t limits_fork_ceiling(const Limits *limits) {
    return limits->processes + SPARE_PROCESSES;
}

/* Since Linux 5.14, each user namespace has a count of its own. */
bool kernel_counts_processes_apart(void) {
    struct utsname kernel;
    return uname(&kernel) == 0 && strverscmp(kernel.release, "5.14") >= 0;
}

bool limit_name_valid(Slice name) {
    return slice_is(name, LIMIT_MEMORY) || slice_is(name, LIMIT_PROCESSES) ||
           slice_is(name, LIMIT_DISK);
}
