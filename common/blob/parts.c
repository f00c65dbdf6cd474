#include "common/blob/parts.h"

#include "common/blob/layout.h"
#include "common/crypto/file_hash.h"
#include "common/io/file.h"
#include "common/io/offload.h"

#include <unistd.h>

#define PART_MIN_BYTES (16 * KIB)
#define CUT_GAP_BITS 16 /* Past its least length, a part goes on for 64 KiB on average. */
#define WINDOW_BYTES 64
#define LIST_MAX_BYTES (4 * MIB)

static uint64_t spread(unsigned char byte) {
    uint64_t bits = (byte + UINT64_C(1)) * 0x9e3779b97f4a7c15;
    return (bits ^ bits >> 32) * 0x9e3779b97f4a7c15;
}

/* This is a gear hash. Later bytes shift each one out, so a cut depends only on the last 64. */
static size_t first_part_length(Slice bytes) {
    size_t most = min_size(bytes.len, PART_MAX_BYTES);
    uint64_t window = 0;
    for (size_t i = PART_MIN_BYTES - WINDOW_BYTES; i < most; i++) {
        window = 2 * window + spread((unsigned char)bytes.data[i]);
        if (window >> (64 - CUT_GAP_BITS) == 0 && i >= PART_MIN_BYTES) {
            return i;
        }
    }
    return most;
}

bool parts_read_list(const BlobStore *store, const char *id, Buf *into, Error *err) {
    SCOPED(Arena) arena = {0};
    into->limit = LIST_MAX_BYTES;
    return blob_store_get(store, blob_list_key(id, &arena), into, err);
}

static void assume_former_parts(const PartsWriter *writer) {
    SCOPED(Arena) arena = {0};
    SCOPED(Buf) list = {0};
    if (!text_empty(writer->former) &&
        parts_read_list(writer->batch->store, writer->former, &list, IGNORE_ERROR)) {
        EACH_PART (line, buf_slice(&list), '\n') {
            blob_batch_assume(writer->batch, arena_text(&arena, slice_split(&line, ' ')));
        }
    }
}

static bool cut_down_to(PartsWriter *writer, size_t most_left, Error *err) {
    while (writer->pending.len > most_left) {
        if (!writer->whole) {
            writer->whole = hasher_new();
            assume_former_parts(writer);
        }
        SCOPED(Arena) arena = {0};
        Slice part = buf_slice(&writer->pending);
        part.len = first_part_length(part);
        const char *id = blob_batch_add(writer->batch, part, &arena, err);
        if (!id) {
            return false;
        }
        hasher_add(writer->whole, part);
        buf_printf(&writer->list, "%s %zu\n", id, part.len);
        buf_consume(&writer->pending, part.len);
    }
    return writer->list.len <= LIST_MAX_BYTES ||
           fail(err, ERR_TOO_LARGE, "it has too many parts to be stored");
}

bool parts_write(PartsWriter *writer, Slice bytes, Error *err) {
    buf_add(&writer->pending, bytes);
    return cut_down_to(writer, PART_MAX_BYTES, err);
}

/* The list goes last: whoever finds it may count on its parts. */
const char *parts_commit(PartsWriter *writer, Arena *arena, Error *err) {
    const BlobStore *store = writer->batch->store;
    if (!writer->whole) {
        return blob_save(store, buf_slice(&writer->pending), arena, err);
    }
    if (!cut_down_to(writer, 0, err) || !blob_batch_flush(writer->batch, err)) {
        return NULL;
    }
    Digest digest = hasher_finish(writer->whole);
    const char *id = digest_hex(&digest, arena);
    bool listed =
        (store->bucket || folder_make(path_join(arena, store->folder, LISTS_FOLDER), 0700, err)) &&
        blob_store_put(store, blob_list_key(id, arena), buf_slice(&writer->list), err);
    return listed ? id : NULL;
}

void parts_writer_free(PartsWriter *writer) {
    hasher_free(writer->whole);
    buf_free(&writer->pending);
    buf_free(&writer->list);
}

/* Several fibers each take the list's next part, and write it in its place. */
typedef struct {
    const BlobStore *store;
    int fd;
    Slice list;
    int64_t size;
    bool failed;
    Error error;
} Joining;

typedef struct {
    int fd;
    int64_t offset;
    Slice bytes;
} PartWrite;

static bool write_part(void *arg, Error *err) {
    const PartWrite *part = arg;
    for (size_t done = 0; done < part->bytes.len;) {
        ssize_t len = pwrite(part->fd, part->bytes.data + done, part->bytes.len - done,
                             part->offset + (int64_t)done);
        if (len < 0) {
            return fail_errno(err, "cannot join a blob's parts");
        }
        done += (size_t)len;
    }
    return true;
}

static bool join_next(Joining *joining, Error *err) {
    SCOPED(Arena) arena = {0};
    Slice line = slice_split(&joining->list, '\n');
    const char *id = arena_text(&arena, slice_split(&line, ' '));
    int64_t size = 0;
    if (!blob_id_valid(slice_of(id)) || !slice_to_int(line, &size) || size < 1 ||
        size > PART_MAX_BYTES) {
        return fail(err, ERR_BLOB_DAMAGED, "a list of a blob's parts is damaged");
    }
    int64_t offset = joining->size;
    joining->size += size;
    SCOPED(Buf) bytes = {.limit = PART_MAX_BYTES};
    for (int retries = 0; !blob_load(joining->store, id, &bytes, err); retries++) {
        if (!blob_await_retry(joining->store, retries, err)) {
            return false;
        }
    }
    return offload(write_part, &(PartWrite){joining->fd, offset, buf_slice(&bytes)}, err);
}

static void keep_joining(void *arg) {
    Joining *joining = arg;
    while (joining->list.len && !joining->failed && !fiber_cancelled()) {
        Error err;
        if (!join_next(joining, &err) && !joining->failed) {
            joining->failed = true;
            joining->error = err;
        }
    }
}

static bool join(Joining *joining, const char *id, Arena *arena, Error *err) {
    FiberGroup joiners = {0};
    for (size_t i = 0; i < blob_transfers_at_once(joining->store); i++) {
        group_spawn(&joiners, keep_joining, joining);
    }
    bool waited = true;
    while (waited && joiners.members.count) {
        waited = cond_wait(&joiners.changed, NO_DEADLINE, err);
    }
    group_stop(&joiners);
    if (!waited) {
        return false;
    }
    if (joining->failed) {
        *err = joining->error;
        return false;
    }
    const char *found = file_sha256_hex(joining->fd, 0, joining->size, arena, err);
    lseek(joining->fd, 0, SEEK_SET);
    return found && (text_equal(found, id) ||
                     fail(err, ERR_BLOB_DAMAGED, "the list of the parts of %s is damaged", id));
}

int parts_open(const BlobStore *store, const char *id, int64_t *size, Error *err) {
    int whole = blob_open(store, id, size, err);
    if (whole >= 0 || !error_is(err, ERR_NOT_FOUND)) {
        return whole;
    }
    SCOPED(Arena) arena = {0};
    SCOPED(Buf) list = {0};
    Error unread;
    if (!parts_read_list(store, id, &list, &unread)) {
        *err = error_is(&unread, ERR_NOT_FOUND) ? *err : unread;
        return -1;
    }
    SCOPED(Fd) fd = blob_spool(store, &arena, err);
    Joining joining = {store, fd, buf_slice(&list)};
    if (fd < 0 || !join(&joining, id, &arena, err)) {
        return -1;
    }
    if (size) {
        *size = joining.size;
    }
    return fd_steal(&fd);
}
