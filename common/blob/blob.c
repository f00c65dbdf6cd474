#include "common/blob/blob.h"

#include "common/blob/layout.h"
#include "common/crypto/encoding.h"
#include "common/crypto/file_hash.h"
#include "common/io/file.h"
#include "common/io/offload.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define COPY_CHUNK_BYTES (256 * KIB)

struct BlobWriter {
    const BlobStore *store;
    Arena arena;
    const char *draft; /* It is NULL if the file has no name. */
    int64_t size;
    Fd fd;
    Hasher *hasher;
    Slice pending; /* These bytes are on their way to a thread. */
};

bool blob_store_open(BlobStore *store, const char *folder, Error *err) {
    SCOPED(Arena) arena = {0};
    *store = (BlobStore){folder};
    return folder_make(folder, 0700, err) &&
           folder_make(path_join(&arena, folder, DRAFTS_FOLDER), 0700, err);
}

bool blob_store_open_bucket(BlobStore *store, const BucketSpec *spec, const char *spool_folder,
                            Error *err) {
    Bucket *bucket = folder_make(spool_folder, 0700, err) ? bucket_open(spec, err) : NULL;
    if (bucket) {
        *store = (BlobStore){spool_folder, bucket};
    }
    return bucket != NULL;
}

void blob_store_close(BlobStore *store) {
    bucket_close(STEAL(store->bucket));
}

bool blob_store_try(const BlobStore *store, Error *err) {
    SCOPED(Arena) arena = {0};
    const char *id = blob_save(store, S(TRIAL_BLOB), &arena, err);
    SCOPED(Fd) fd = id ? blob_open(store, id, NULL, err) : -1;
    return fd >= 0;
}

bool blob_id_valid(Slice id) {
    SCOPED(Buf) digest = {.limit = DIGEST_BYTES};
    return id.len / 2 == DIGEST_BYTES && hex_decode(&digest, id);
}

static bool touch(void *path, Error *err) {
    return utimensat(AT_FDCWD, path, NULL, 0) == 0;
}

bool blob_renew(const BlobStore *store, const char *id) {
    if (!blob_id_valid(slice_of(id))) {
        return false;
    }
    SCOPED(Arena) arena = {0};
    const char *key = blob_key(id, &arena);
    return store->bucket
               ? bucket_touch(store->bucket, key, IGNORE_ERROR)
               : offload(touch, (void *)path_join(&arena, store->folder, key), IGNORE_ERROR);
}

int blob_spool(const BlobStore *store, Arena *arena, Error *err) {
    const char *path = path_join(arena, store->folder, id_make(arena, "blob", random_digest()));
    SCOPED(Fd) fd = file_open(path, O_RDWR | O_CREAT | O_EXCL, 0600, err);
    return fd >= 0 && path_remove(path, err) ? fd_steal(&fd) : -1;
}

/* Leaves the file at its start. */
static bool verify(int fd, const char *id, Arena *arena, Error *err) {
    const char *found = file_sha256_hex(fd, 0, OBJECT_MAX_BYTES, arena, err);
    if (!found) {
        return false;
    }
    lseek(fd, 0, SEEK_SET);
    /* It may have been damaged on the way. */
    return text_equal(found, id) ||
           fail_counted(err, ERR_UNAVAILABLE, "the bucket's copy of blob %s is damaged", id);
}

static int download(const BlobStore *store, const char *id, Arena *arena, Error *err) {
    SCOPED(Fd) fd = blob_spool(store, arena, err);
    bool whole = fd >= 0 &&
                 bucket_get(store->bucket, blob_key(id, arena), fd, OBJECT_MAX_BYTES, err) &&
                 verify(fd, id, arena, err);
    return whole ? fd_steal(&fd) : -1;
}

int blob_open(const BlobStore *store, const char *id, int64_t *size, Error *err) {
    if (!blob_id_valid(slice_of(id))) {
        fail(err, ERR_INVALID, "\"%s\" is not a blob id", id);
        return -1;
    }
    SCOPED(Arena) arena = {0};
    int fd = store->bucket ? download(store, id, &arena, err)
                           : file_open(path_join(&arena, store->folder, blob_key(id, &arena)),
                                       O_RDONLY, 0, err);
    if (fd < 0 && error_is(err, ERR_NOT_FOUND)) {
        error_wrap(err, "the blob store, which all services must share, lacks a blob");
    } else if (fd >= 0 && size) {
        struct stat status = {0};
        fstat(fd, &status);
        *size = status.st_size;
    }
    return fd;
}

typedef struct {
    int fd;
    const char *id;
    Buf *into;
} Loading;

static bool read_checked(void *arg, Error *err) {
    const Loading *loading = arg;
    struct stat status = {0};
    fstat(loading->fd, &status);
    buf_clear(loading->into);
    char *room = buf_reserve(loading->into, (size_t)status.st_size);
    if (!room) {
        return fail(err, ERR_TOO_LARGE, "blob %s is too large", loading->id);
    }
    ssize_t len = pread(loading->fd, room, (size_t)status.st_size, 0);
    if (len < 0) {
        return fail_transient(err, ERR_UNAVAILABLE, "cannot read blob %s: %s", loading->id,
                              strerrordesc_np(errno));
    }
    buf_advance(loading->into, (size_t)len);
    SCOPED(Arena) arena = {0};
    return text_equal(sha256_hex(buf_slice(loading->into), &arena), loading->id) ||
           fail(err, ERR_BLOB_DAMAGED, "blob %s is damaged", loading->id);
}

static bool load_file(const BlobStore *store, const char *id, Buf *into, Error *err) {
    SCOPED(Arena) arena = {0};
    SCOPED(Fd) fd = blob_open(store, id, NULL, err);
    if (fd < 0 && !path_stat(path_join(&arena, store->folder, DRAFTS_FOLDER), NULL)) {
        return fail_transient(err, ERR_UNAVAILABLE, "the blob store %s is not there",
                              store->folder);
    }
    return fd >= 0 && offload(read_checked, &(Loading){fd, id, into}, err);
}

static bool load_object(const BlobStore *store, const char *id, Buf *into, Error *err) {
    SCOPED(Arena) arena = {0};
    int64_t most = into->limit ? (int64_t)into->limit : BUF_DEFAULT_LIMIT_BYTES;
    SCOPED(Fd) fd = blob_spool(store, &arena, err);
    if (fd < 0) {
        return fail_transient(err, ERR_UNAVAILABLE, "%s", err->message);
    }
    return bucket_get(store->bucket, blob_key(id, &arena), fd, most, err) &&
           offload(read_checked, &(Loading){fd, id, into}, err);
}

bool blob_load(const BlobStore *store, const char *id, Buf *into, Error *err) {
    if (!blob_id_valid(slice_of(id))) {
        return fail(err, ERR_INVALID, "\"%s\" is not a blob id", id);
    }
    if (!store->bucket) {
        return load_file(store, id, into, err);
    }
    /* Once, it may have been damaged on the way. */
    return load_object(store, id, into, err) ||
           (error_is(err, ERR_BLOB_DAMAGED) && load_object(store, id, into, err));
}

BlobWriter *blob_create(const BlobStore *store, Error *err) {
    OWNED(BlobWriter) writer = NEW(BlobWriter);
    writer->store = store;
    writer->hasher = hasher_new();
    if (store->bucket) {
        writer->fd = blob_spool(store, &writer->arena, err);
    } else {
        writer->draft = blob_draft_path(store->folder, &writer->arena);
        writer->fd = file_open(writer->draft, O_WRONLY | O_CREAT | O_EXCL, 0600, err);
    }
    return writer->fd < 0 ? NULL : STEAL(writer);
}

void blob_writer_free(BlobWriter *writer) {
    if (writer->draft) {
        unlink(writer->draft);
    }
    fd_close(&writer->fd);
    hasher_free(writer->hasher);
    arena_free(&writer->arena);
    free(writer);
}

static bool hash_and_write(void *arg, Error *err) {
    BlobWriter *writer = arg;
    hasher_add(writer->hasher, writer->pending);
    return fd_write(writer->fd, writer->pending, err) || error_wrap(err, "the blob store");
}

bool blob_write(BlobWriter *writer, Slice bytes, Error *err) {
    writer->pending = bytes;
    writer->size += (int64_t)bytes.len;
    return offload(hash_and_write, writer, err);
}

const char *blob_commit(BlobWriter *writer, Arena *arena, Error *err) {
    Digest digest = hasher_finish(writer->hasher);
    const char *id = digest_hex(&digest, arena);
    Bucket *bucket = writer->store->bucket;
    if (bucket) {
        const char *key = blob_key(id, &writer->arena);
        return bucket_put(bucket, key, writer->fd, writer->size, id, err) ? id : NULL;
    }
    const char *shard = arena_printf(&writer->arena, "%s/%.2s", writer->store->folder, id);
    if (!folder_make(shard, 0700, err) ||
        !file_publish(writer->fd, writer->draft, path_join(&writer->arena, shard, id), err)) {
        return NULL;
    }
    writer->draft = NULL;
    return id;
}

const char *blob_save(const BlobStore *store, Slice content, Arena *arena, Error *err) {
    OWNED(BlobWriter) writer = blob_create(store, err);
    return writer && blob_write(writer, content, err) ? blob_commit(writer, arena, err) : NULL;
}

const char *blob_save_file(const BlobStore *store, const char *path, Arena *arena, Error *err) {
    SCOPED(Fd) source = file_open(path, O_RDONLY, 0, err);
    OWNED(BlobWriter) writer = source < 0 ? NULL : blob_create(store, err);
    SCOPED(Buf) chunk = {0};
    while (writer && fd_read(source, &chunk, COPY_CHUNK_BYTES, err)) {
        if (chunk.len == 0) {
            return blob_commit(writer, arena, err);
        }
        if (!blob_write(writer, buf_slice(&chunk), err)) {
            break;
        }
        buf_clear(&chunk);
    }
    return NULL;
}

static int memory_file(Error *err) {
    int fd = memfd_create("blob", MFD_CLOEXEC);
    if (fd < 0) {
        fail_errno(err, "cannot make a temporary file");
    }
    return fd;
}

bool blob_store_get(const BlobStore *store, const char *key, Buf *into, Error *err) {
    SCOPED(Arena) arena = {0};
    if (!store->bucket) {
        return file_read(path_join(&arena, store->folder, key), into, err);
    }
    SCOPED(Fd) fd = memory_file(err);
    if (fd < 0 || !bucket_get(store->bucket, key, fd, (int64_t)into->limit, err)) {
        return false;
    }
    size_t size = (size_t)lseek(fd, 0, SEEK_END);
    lseek(fd, 0, SEEK_SET);
    return fd_read(fd, into, size, err);
}

bool blob_store_put(const BlobStore *store, const char *key, Slice content, Error *err) {
    SCOPED(Arena) arena = {0};
    if (!store->bucket) {
        return file_replace(path_join(&arena, store->folder, key), content, 0600,
                            FILE_SURVIVES_POWER_LOSS, err);
    }
    SCOPED(Fd) fd = memory_file(err);
    return fd >= 0 && fd_write(fd, content, err) &&
           bucket_put(store->bucket, key, fd, (int64_t)content.len, sha256_hex(content, &arena),
                      err);
}
