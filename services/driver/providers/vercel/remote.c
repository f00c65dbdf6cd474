#include "services/driver/providers/vercel/remote.h"

#include "common/crypto/encoding.h"
#include "common/io/offload.h"
#include "proto/messages/envoy.h"

#include <sys/stat.h>
#include <tar.h>
#include <unistd.h>

#define ERRORS_MAX_BYTES 600
#define ID_MAX_BYTES 200
#define RECORD_MAX_BYTES (2 * ENVOY_LINE_MAX_BYTES)
#define ZLIB_CONST

/* A program's output is followed as NDJSON, through breaks in the stream. */
typedef struct {
    RemoteProgram *program;
    Buf record; /* This line has yet to end. */
} LogStream;

static json_t *start_request(const RemoteProgram *program) {
    json_t *args = json_array();
    for (size_t i = 1; i < program->argv.count; i++) {
        json_array_append_new(args, json_string(program->argv.items[i]));
    }
    json_t *env = json_object();
    EACH (variable, program->machine.env) {
        Slice value = slice_of(*variable);
        Slice name = slice_split(&value, '=');
        json_object_setn_new(env, name.data, name.len, json_text(value));
    }
    return json_pack("{ss so so sb sb sb so*}", "command", program->argv.items[0], "args", args,
                     "env", env, "sudo", program->as_root, "wait", true, "logs", true,
                     "attachStdin", program->takes_input ? json_true() : NULL);
}

static const char *program_path(const RemoteProgram *program, const char *rest, Arena *arena) {
    const char *id = url_escape(buf_text(&program->id), arena);
    return api_session_path(arena, program->machine.id, arena_printf(arena, "/cmd/%s%s", id, rest));
}

static void take_status(RemoteProgram *program, const json_t *reply) {
    Slice id = json_slice_at(reply, "command.id");
    if (!program->id.len && id.len && id.len <= ID_MAX_BYTES) {
        buf_set(&program->id, id);
        if (program->on_named) {
            program->on_named(program);
        }
    }
    if (json_is_integer(json_at(reply, "command.exitCode"))) {
        program->exited = true;
        program->exit_code = json_int_at(reply, "command.exitCode");
    }
}

static bool take_record(RemoteProgram *program, Slice text, Error *err) {
    OWNED(json_t) record = json_parse_repairing(text, IGNORE_ERROR);
    const char *stream = json_text_at(record, "stream");
    Slice data = json_slice_at(record, "data");
    if (text_equal(stream, "stdout")) {
        remote_take_output(program, data);
    } else if (text_equal(stream, "stderr")) {
        buf_add(&program->errors, slice_head(data, ERRORS_MAX_BYTES - program->errors.len));
    } else if (text_equal(stream, "error")) {
        return fail_transient(err, ERR_PROVIDER_UNAVAILABLE, "Vercel ended a command's stream: %s",
                              json_text_at(record, "data.code"));
    } else if (!record && slice_trim(text).len) {
        return fail_transient(err, ERR_PROVIDER_UNAVAILABLE, "Vercel sent a line that is not JSON");
    }
    take_status(program, record);
    return true;
}

static bool take_bytes(void *arg, Slice bytes, Error *err) {
    LogStream *stream = arg;
    stream->program->may_have_run = true;
    for (size_t end; (end = slice_find(bytes, S("\n"))) != NOT_FOUND;
         bytes = slice_skip(bytes, end + 1)) {
        buf_add(&stream->record, slice_head(bytes, end));
        if (stream->record.overflowed) {
            break;
        }
        if (!take_record(stream->program, buf_slice(&stream->record), err)) {
            return false;
        }
        buf_clear(&stream->record);
    }
    buf_add(&stream->record, bytes);
    return !stream->record.overflowed || fail(err, ERR_VERCEL, "Vercel sent a line without an end");
}

static bool read_stream(RemoteProgram *program, HttpCall call, Deadline deadline, Error *err) {
    LogStream stream = {program, {.limit = RECORD_MAX_BYTES}};
    buf_clear(&program->line);
    call.timeout_ms = max_int(deadline_left_ms(deadline), 1);
    call.silence_ms = ENVOY_SILENCE_MS;
    call.sink = take_bytes;
    call.sink_arg = &stream;
    OWNED(json_t) reply = api_try(api_of(&program->machine), call, err);
    bool ended = reply && take_record(program, buf_slice(&stream.record), err);
    buf_free(&stream.record);
    return ended;
}

static void start(RemoteProgram *program, Deadline deadline, Error *err) {
    SCOPED(Arena) arena = {0};
    OWNED(json_t) request = start_request(program);
    HttpCall call = {"POST", api_session_path(&arena, program->machine.id, "/cmd"),
                     .body = json_dump_in(&arena, request)};
    if (read_stream(program, call, deadline, err)) {
        fail_transient(err, ERR_PROVIDER_UNAVAILABLE, "Vercel ended a command's stream early");
    }
    program->may_have_run |=
        error_is(err, ERR_PROVIDER_UNAVAILABLE) || error_is(err, ERR_CANCELLED);
}

/* The logs are only a courtesy: whether it has exited is asked whatever becomes of them. */
static void attach(RemoteProgram *program, Deadline deadline, Error *err) {
    SCOPED(Arena) arena = {0};
    bool ended = read_stream(program, (HttpCall){.url = program_path(program, "/logs", &arena)},
                             deadline, err);
    if (!ended && error_is(err, ERR_RATE_LIMITED)) {
        return;
    }
    HttpCall call = {.url = program_path(program, ended ? "?wait=true" : "", &arena)};
    OWNED(json_t) reply = api_try(api_of(&program->machine), call, err);
    if (reply) {
        take_status(program, reply);
        fail_transient(err, ERR_PROVIDER_UNAVAILABLE, "Vercel did not report a command's end");
    }
}

bool vercel_follow(RemoteProgram *program, Deadline deadline, Error *err) {
    program->may_have_run |= program->id.len > 0;
    for (int tries = 0;;) {
        bool named = program->id.len > 0;
        (named ? attach : start)(program, deadline, err);
        if (program->exited) {
            return true;
        }
        if (error_is(err, ERR_NOT_FOUND)) {
            return fail(err, ERR_CLOSED, "%s", err->message);
        }
        bool at_once = !named && program->id.len && err->transient;
        if (!at_once && !(program->may_have_run ? api_persists(&tries, deadline, err)
                                                : api_retries(&tries, err))) {
            return false;
        }
    }
}

bool vercel_send_input(const RemoteProgram *program, Slice bytes, int64_t offset, bool last,
                       Error *err) {
    SCOPED(Arena) arena = {0};
    SCOPED(Buf) data = {0};
    base64_encode(&data, bytes);
    json_t *body = json_pack("{ss* sI so*}", "data", data.len ? buf_text(&data) : NULL, "offset",
                             (json_int_t)offset, "close", last ? json_true() : NULL);
    OWNED(json_t) reply = api_call(api_of(&program->machine), "POST",
                                   program_path(program, "/stdin", &arena), body, err);
    return reply != NULL;
}

#include <zlib.h>

#define BLOCK_BYTES 512L
#define GZIP_WINDOW_BITS (16 + MAX_WBITS)
#define TRANSFER_MS (30 * MINUTE_MS)

/* POSIX's ustar header. */
typedef struct {
    char name[100], mode[8], uid[8], gid[8], size[12], time[12], checksum[8], type, link[100];
    char magic[TMAGLEN], version[TVERSLEN], rest[247];
} TarHeader;
_Static_assert(sizeof(TarHeader) == BLOCK_BYTES, "a header is one block");

typedef struct {
    const char *name;
    Slice content;
    mode_t mode;
    Buf *archive;
} Packing;

static TarHeader header_of(const Packing *packing) {
    TarHeader header = {.uid = "0", .gid = "0", .time = "1", .type = REGTYPE, .magic = TMAGIC};
    memcpy(header.version, TVERSION, TVERSLEN);
    snprintf(header.name, sizeof header.name, "%s", packing->name);
    snprintf(header.mode, sizeof header.mode, "%07o", packing->mode & ALLPERMS);
    snprintf(header.size, sizeof header.size, "%011o", (unsigned)packing->content.len);
    memset(header.checksum, ' ', sizeof header.checksum);
    unsigned sum = 0;
    for (size_t i = 0; i < sizeof header; i++) {
        sum += ((const unsigned char *)&header)[i];
    }
    snprintf(header.checksum, sizeof header.checksum, "%06o", sum & 0777777);
    return header;
}

static bool pack(void *arg, Error *err) {
    static const char ZEROS[3 * BLOCK_BYTES];
    const Packing *packing = arg;
    TarHeader header = header_of(packing);
    SCOPED(Buf) tar = {0};
    buf_add(&tar, (Slice){(const char *)&header, sizeof header});
    buf_add(&tar, packing->content);
    buf_add(&tar, (Slice){ZEROS, 2 * BLOCK_BYTES + -tar.len % BLOCK_BYTES});
    z_stream gzip = {.next_in = (const Bytef *)tar.data, .avail_in = (uInt)tar.len};
    REQUIRE(deflateInit2(&gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
                         Z_DEFAULT_STRATEGY) == Z_OK);
    gzip.avail_out = (uInt)deflateBound(&gzip, tar.len);
    gzip.next_out = (Bytef *)buf_reserve(packing->archive, gzip.avail_out);
    REQUIRE(deflate(&gzip, Z_FINISH) == Z_STREAM_END);
    buf_advance(packing->archive, gzip.total_out);
    deflateEnd(&gzip);
    return true;
}

bool vercel_upload(const RemoteMachine *machine, const char *folder, const char *name,
                   Slice content, mode_t mode, Error *err) {
    SCOPED(Arena) arena = {0};
    SCOPED(Buf) archive = {0};
    offload(pack, &(Packing){name, content, mode, &archive}, err);
    HttpCall call = {
        "POST", api_session_path(&arena, machine->id, "/fs/write"),
        STRINGS("Content-Type: application/gzip", arena_printf(&arena, "x-cwd: %s", folder)),
        buf_slice(&archive)};
    OWNED(json_t) reply = api_send(api_of(machine), call, err);
    if (reply) {
        return true;
    }
    if (error_is(err, ERR_NOT_FOUND)) {
        return fail(err, ERR_CLOSED, "%s", err->message);
    }
    return false;
}

bool vercel_download(const RemoteMachine *machine, const char *path, int fd, int64_t max_bytes,
                     Error *err) {
    SCOPED(Arena) arena = {0};
    OWNED(json_t) body = json_pack("{ss}", "path", path);
    HttpCall call = {"POST",
                     api_session_path(&arena, machine->id, "/fs/read"),
                     .body = json_dump_in(&arena, body),
                     .timeout_ms = TRANSFER_MS,
                     .silence_ms = API_CALL_MS,
                     .download = &(HttpFile){fd, max_bytes}};
    for (int tries = 0;;) {
        OWNED(json_t) reply = api_try(api_of(machine), call, err);
        if (reply || !api_retries(&tries, err)) {
            return reply != NULL;
        }
        if (ftruncate(fd, 0) != 0 || lseek(fd, 0, SEEK_SET) != 0) {
            return fail_errno(err, "cannot begin a download again");
        }
    }
}
