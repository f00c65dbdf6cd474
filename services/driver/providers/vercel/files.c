#include "services/driver/providers/vercel/files.h"

#include "common/io/file.h"
#include "common/io/offload.h"

#include <fcntl.h>
#include <tar.h>
#include <unistd.h>

#define ZLIB_CONST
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

bool vercel_upload(const Api *api, const char *session, const char *folder, const char *name,
                   Slice content, mode_t mode, Error *err) {
    SCOPED(Arena) arena = {0};
    SCOPED(Buf) archive = {0};
    offload(pack, &(Packing){name, content, mode, &archive}, err);
    HttpCall call = {
        "POST", api_session_path(&arena, session, "/fs/write"),
        STRINGS("Content-Type: application/gzip", arena_printf(&arena, "x-cwd: %s", folder)),
        buf_slice(&archive)};
    OWNED(json_t) reply = api_send(api, call, err);
    return reply || (error_is(err, ERR_NOT_FOUND) && fail(err, ERR_CLOSED, "%s", err->message));
}

static int fetch(const Api *api, HttpCall call, int64_t max_bytes, const char *scratch,
                 Error *err) {
    SCOPED(Arena) arena = {0};
    const char *path = arena_printf(&arena, "%s/download-%p", scratch, (void *)&arena);
    SCOPED(Fd) fd = file_open(path, O_RDWR | O_CREAT | O_TRUNC, 0600, err);
    path_remove(path, IGNORE_ERROR);
    call.download = &(HttpFile){fd, max_bytes};
    OWNED(json_t) reply = fd >= 0 ? api_try(api, call, err) : NULL;
    return reply ? fd_steal(&fd) : -1;
}

bool vercel_download(const Api *api, const char *session, const char *path, int64_t max_bytes,
                     const char *scratch, SpoolSink *sink, void *arg, Error *err) {
    SCOPED(Arena) arena = {0};
    OWNED(json_t) body = json_pack("{ss}", "path", path);
    HttpCall call = {"POST", api_session_path(&arena, session, "/fs/read"),
                     .body = json_dump_in(&arena, body), .timeout_ms = TRANSFER_MS,
                     .silence_ms = API_CALL_MS};
    SCOPED(Fd) fd = -1;
    for (int tries = 0; (fd = fetch(api, call, max_bytes, scratch, err)) < 0;) {
        if (!api_retries(&tries, err)) {
            return false;
        }
    }
    lseek(fd, 0, SEEK_SET);
    for (;;) {
        SCOPED(Buf) chunk = {0};
        if (!fd_read(fd, &chunk, GUEST_CHUNK_BYTES, err)) {
            return false;
        }
        if (chunk.len == 0 || !sink(arg, buf_slice(&chunk), err)) {
            return chunk.len == 0;
        }
    }
}
