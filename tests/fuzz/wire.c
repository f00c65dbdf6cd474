/* MessagePack: between services, from a guest, and in a snapshot. */
#include "common/io/file.h"
#include "common/io/net.h"
#include "common/wire/compress.h"
#include "proto/messages/model_jobs.h"
#include "proto/messages/snapshot.h"
#include "proto/session/inputs.h"
#include "proto/session/open_runs.h"
#include "services/driver/clients/guest.h"
#include "services/snapshot/builder.h"
#include "services/snapshot/tasks.h"
#include "tests/fuzz/fuzz.h"

#include <fcntl.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#define KEEP_BYTES 8
#define SPOOL_BYTES 16

/* Between them, these have every kind of field, and most of the checks on text. */
static const WireType *const TYPES[] = {
    &WIRE_OPEN_RUNS, &WIRE_SESSION_STATE, &WIRE_MESSAGE,        &WIRE_AGENT_INPUT,
    &WIRE_NOTE,      &WIRE_PACK,          &WIRE_STREAM_REQUEST,
};

// NOLINTNEXTLINE(misc-no-recursion): only as deep as the field tables nest.
static void fill(const WireType *type, char *value) {
    for (const WireField *field = type->fields; field < type->fields + type->field_count; field++) {
        void *member = value + field->offset;
        if (field->kind == WIRE_INT) {
            *(int64_t *)member = 70000;
        } else if (field->kind == WIRE_BOOL) {
            *(bool *)member = true;
        } else if (field->kind == WIRE_TEXT) {
            *(const char **)member = !field->valid || field->valid(S("main")) ? "main" : "";
        } else if (field->kind == WIRE_BYTES) {
            *(Slice *)member = S("\0\xFF");
        } else if (field->kind == WIRE_STRINGS) {
            strings_add(scratch, member, "a");
        } else if (field->kind == WIRE_STRUCT) {
            fill(field->type, member);
        } else {
            *(AnyArray *)member = (AnyArray){arena_alloc(scratch, field->type->size), 1};
            fill(field->type, ((AnyArray *)member)->items);
        }
    }
}

FUZZ_SEEDS(wire) {
    for (size_t i = 0; i < COUNT_OF(TYPES); i++) {
        SCOPED(Buf) bytes = {0};
        char *value = arena_alloc(scratch, TYPES[i]->size);
        fill(TYPES[i], value);
        buf_add_byte(&bytes, (char)i);
        wire_encode(&bytes, TYPES[i], value);
        seed(buf_slice(&bytes));
    }
}

FUZZ_TARGET(wire) {
    const WireType *type = TYPES[take_choice(&input, COUNT_OF(TYPES))];
    const void *value = wire_decode(scratch, type, input, problem);
    if (!value) {
        REQUIRE(error_is(problem, ERR_INVALID));
        return;
    }
    Slice bytes = wire_encode_in(scratch, type, value);
    REQUIRE(bytes.len <= max_size(input.len, 1));
    REQUIRE(input.len < 2 ||
            !wire_decode(scratch, type, exact(slice_head(input, input.len - 1)), problem));
    const void *again = wire_decode(scratch, type, exact(bytes), problem);
    /* A zero that was spelt out is left out this time. */
    REQUIRE(again ? slice_equal(wire_encode_in(scratch, type, again), bytes)
                  : strstr(problem->message, "is missing") != NULL);
}

static void seed_frames(const GuestFrame *frames, size_t count) {
    Peer peer;
    Socket *socket = peer_connect(&peer, S(""), false);
    for (size_t i = 0; i < count; i++) {
        guest_frame_send(socket, &frames[i]);
    }
    socket_close(socket);
    seed(peer_finish(&peer));
}

#define OURS "\0\0\0\0\0\0\0\1"
#define THEIRS "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF"

FUZZ_SEEDS(guest) {
    GuestFrame frames[] = {
        {FRAME_HELLO, .version = GUEST_VERSION},
        {FRAME_PACKET, .data = S("O" THEIRS "request")},
        {FRAME_UNKNOWN, "c"},
        {FRAME_OUTPUT, "c", .stream = 1, .data = S("live")},
        {FRAME_PACKET, .data = S("D" THEIRS "data")},
        {FRAME_EXIT, "c", .exit = {0, ENDING_EXITED, {.total_bytes = 9}, {S("a"), S("b"), 5}}},
        {FRAME_DATA, "c", .data = S("spooled")},
        {FRAME_DATA, "c", .data = S("too much")},
        {FRAME_PACKET, .data = S("A" OURS)},
        {FRAME_PACKET, .data = S("X" THEIRS)},
        {FRAME_PACKET, .data = S("C" OURS "1")},
        {FRAME_FAILED, "c", .data = S("why")},
    };
    seed_frames(frames, COUNT_OF(frames));
}

typedef struct {
    Socket *socket;
    Slice says;
} Guest;

/* The driver has its turn after each frame. */
static void play_guest(void *arg) {
    Guest *guest = arg;
    OWNED(Socket) socket = guest->socket;
    SCOPED(Buf) heard = {0};
    Peer clock;
    while (guest->says.len) {
        const unsigned char *length = (const unsigned char *)guest->says.data;
        Slice frame =
            slice_head(guest->says, 4 + (guest->says.len < 4 ? 0 : length[2] * 256U + length[3]));
        guest->says = slice_skip(guest->says, frame.len);
        socket_send(socket, frame);
        socket_close(peer_connect(&clock, S(""), false));
        peer_finish(&clock);
        socket_receive(socket, &heard, IGNORE_ERROR);
    }
}

static bool accept_stream(void *arg, MuxStream *stream, Slice request, Error *err) {
    Socket *far_end = NULL;
    OWNED(Socket) ours = socket_pair(&far_end);
    mux_accept(stream, far_end);
    while (mux_await_traffic(stream)) {
    }
    return true;
}

static bool count_spooled(void *total, Slice bytes, Error *err) {
    *(size_t *)total += bytes.len;
    return true;
}

static void take_output(void *arg, int64_t stream, Slice bytes) {
    exact(bytes);
}

static void use_guest(SandboxClient *client) {
    client->route(client, accept_stream, NULL);
    client->knows(client, "c", &(bool){false}, problem);
    size_t spooled = 0;
    Command command = {"c",
                       {STRINGS("true"), MINUTE_MS, KEEP_BYTES, SPOOL_BYTES},
                       .on_output = take_output,
                       .sink = count_spooled,
                       .sink_arg = &spooled};
    CommandExit exit;
    if (client->run(client, &command, scratch, &exit, problem)) {
        REQUIRE(exit.code >= 0 && exit.code <= UINT8_MAX && exit.err.total_bytes >= 0);
        REQUIRE(exact(exit.err.head).len + exact(exit.err.tail).len <= KEEP_BYTES);
        REQUIRE(exit.code || (int64_t)spooled == exit.out.total_bytes);
    }
    REQUIRE(spooled <= SPOOL_BYTES);
    OWNED(Socket) stream =
        client->open_stream(client, &(StreamRequest){STREAM_PORT, .port = 1}, problem);
    /* The guest hangs up in the end, and then every wait must be over. */
    while (client->alive(client)) {
        client->knows(client, "c", &(bool){false}, problem);
    }
}

FUZZ_TARGET(guest) {
    Guest guest = {.says = input};
    Socket *socket = socket_pair(&guest.socket);
    FiberGroup group = {0};
    group_spawn(&group, play_guest, &guest);
    SandboxClient *client = guest_client_open(socket, 1, problem);
    if (client) {
        use_guest(client);
        client->free(client);
    }
    group_join(&group, NO_DEADLINE);
}

static void add_pack(Buf *out, Pack pack) {
    wire_encode(out, &WIRE_PACK, &pack);
    buf_add(out, S(NEXT_PART));
}

FUZZ_SEEDS(snapshot) {
    PackEntry entries[] = {
        {ENTRY_FOLDER, 0, S("workspace"), 0755},
        {ENTRY_SYMLINK, 1, S("a"), .link = 1, .data = S("../../outside")},
        {ENTRY_SYMLINK, 1, S("b"), .data = S("../../outside/file")},
        {ENTRY_FOLDER, 1, S("c"), 0700, 1700000000, 5},
        {ENTRY_FILE, 2, S("file"), 04644, .link = 2, .data = S("text")},
        {ENTRY_HARD_LINK, 1, S("d"), .link = 1},
        {ENTRY_FIFO, 1, S("e"), 0600},
        {ENTRY_LARGE_FILE, 1, S("f"), 0600, .size = 9000},
    };
    SCOPED(Buf) packs = {0};
    add_pack(&packs, (Pack){{entries, COUNT_OF(entries)}});
    add_pack(&packs, (Pack){.offset = 5000, .data = S("piece")});
    seed(buf_slice(&packs));
    SCOPED(Compressor) compressor = {0};
    SCOPED(Buf) frame = {0};
    compress_frame(&compressor, &frame, take_part(&(Slice){packs.data, packs.len}));
    seed(buf_slice(&frame));
    EACH (way_out, SLICES(S("a/new"), S("b"), S("../../outside/new"))) {
        buf_clear(&packs);
        entries[3] = (PackEntry){ENTRY_FILE, 1, *way_out, 0600, .data = S("text")};
        add_pack(&packs, (Pack){{entries, 4}});
        seed(buf_slice(&packs));
    }
}

/* Even a builder with a bug is not to be pointed at the rest of this machine. */
static bool reaches_far(const Pack *pack) {
    EACH (entry, pack->entries) {
        EACH (path, SLICES(entry->name, entry->data)) {
            if (slice_starts_with(*path, S("/")) || slice_count(*path, S("..")) > 2) {
                return true;
            }
        }
    }
    return false;
}

static bool unpack(int folder, Slice packs) {
    OWNED(Builder) builder = builder_new(folder, problem);
    REQUIRE(builder);
    while (packs.len) {
        /* A pack may come uncompressed, or hardly any mutation would reach the builder. */
        SCOPED(Buf) plain = {0};
        Slice bytes = take_part(&packs);
        bytes = expand_frame(&plain, bytes, 64 * KIB, problem) ? buf_slice(&plain) : bytes;
        REQUIRE(plain.len <= 64 * KIB);
        const Pack *pack = wire_decode(scratch, &WIRE_PACK, bytes, problem);
        if (!pack || reaches_far(pack)) {
            return false;
        }
        EACH (entry, pack->entries) {
            /* The real helper may clear any folder, and whoever runs this may not. */
            entry->mode |= entry->kind == ENTRY_FOLDER ? S_IRWXU : 0;
        }
        if (!builder_add(builder, pack, problem)) {
            return false;
        }
    }
    return builder_finish(builder, &(Slice){0}, problem);
}

typedef struct {
    Fd top;
    Fd watch;
} Plot;

/* Around the folder to fill lies what the seeds' links point to, and the kernel watches it. */
static Plot plot_new(void) {
    const char *around = path_join(scratch, getenv("TMPDIR") ?: "/tmp", "outboard-fuzz-XXXXXX");
    REQUIRE(mkdtemp((char *)around));
    const char *top = path_join(scratch, around, "top");
    const char *outside = path_join(scratch, around, "outside");
    const char *file = path_join(scratch, outside, "file");
    REQUIRE(mkdir(top, 0700) == 0 && mkdir(outside, 0700) == 0 && mknod(file, 0600, 0) == 0);
    Plot plot = {open(top, O_RDONLY | O_DIRECTORY), inotify_init1(IN_NONBLOCK)};
    REQUIRE(inotify_add_watch(plot.watch, outside, IN_ALL_EVENTS) >= 0);
    REQUIRE(inotify_add_watch(plot.watch, file, IN_ALL_EVENTS) >= 0);
    REQUIRE(inotify_add_watch(plot.watch, around, IN_CREATE | IN_DELETE | IN_ATTRIB) >= 0);
    return plot;
}

static bool holds(int folder, const char *name) {
    return faccessat(folder, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

FUZZ_TARGET(snapshot) {
    static Plot plot;
    plot = plot.top ? plot : plot_new();
    REQUIRE(!unpack(plot.top, input) || !holds(plot.top, "links"));
    REQUIRE(task_clear(plot.top, problem) && !holds(plot.top, "workspace"));
    REQUIRE(read(plot.watch, arena_alloc(scratch, KIB), KIB) < 0);
}
