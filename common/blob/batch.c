#include "common/blob/batch.h"

#include "common/crypto/hash.h"
#include "common/io/offload.h"

/* A folder's flushes would else take all of the threads that other work needs. */
#define FOLDER_TRANSFERS 2
#define BUCKET_TRANSFERS 8
#define BUCKET_RETRIES 3
#define FIRST_RETRY_MS 100L

size_t blob_transfers_at_once(const BlobStore *store) {
    return store->bucket ? BUCKET_TRANSFERS : FOLDER_TRANSFERS;
}

bool blob_await_retry(const BlobStore *store, int retries, Error *err) {
    return store->bucket && error_is(err, ERR_UNAVAILABLE) && retries < BUCKET_RETRIES &&
           fiber_sleep(FIRST_RETRY_MS << retries, err);
}

void blob_batch_end(BlobBatch *batch) {
    group_stop(&batch->uploads);
    map_free(&batch->stored);
}

bool blob_batch_has(const BlobBatch *batch, const char *id) {
    return map_get(&batch->stored, id);
}

void blob_batch_assume(BlobBatch *batch, const char *id) {
    if (!blob_batch_has(batch, id)) {
        map_put(&batch->stored, id, batch);
    }
}

typedef struct {
    BlobBatch *batch;
    Slice bytes;
    Arena arena;
} BlobUpload;

static void upload(void *arg) {
    BlobUpload *task = arg;
    BlobBatch *batch = task->batch;
    Error err;
    for (int retries = 0; !blob_save(batch->store, task->bytes, &task->arena, &err); retries++) {
        if (!blob_await_retry(batch->store, retries, &err)) {
            batch->error = batch->failed ? batch->error : err;
            batch->failed = true;
            break;
        }
    }
    arena_free(&task->arena);
    free(task);
}

static bool await_uploads(BlobBatch *batch, size_t most_left, Error *err) {
    while (!batch->failed && batch->uploads.members.count > most_left) {
        if (!cond_wait(&batch->uploads.changed, NO_DEADLINE, err)) {
            return false;
        }
    }
    if (batch->failed) {
        *err = batch->error;
    }
    return !batch->failed;
}

typedef struct {
    Slice bytes;
    Digest digest;
} BlobHash;

static bool hash(void *arg, Error *err) {
    BlobHash *hashing = arg;
    hashing->digest = sha256(hashing->bytes);
    return true;
}

const char *blob_batch_add(BlobBatch *batch, Slice bytes, Arena *arena, Error *err) {
    BlobHash hashing = {bytes};
    offload(hash, &hashing, IGNORE_ERROR);
    const char *id = digest_hex(&hashing.digest, arena);
    if (blob_batch_has(batch, id)) {
        return id;
    }
    if (!await_uploads(batch, blob_transfers_at_once(batch->store) - 1, err)) {
        return NULL;
    }
    blob_batch_assume(batch, id);
    batch->uploaded_bytes += (int64_t)bytes.len;
    BlobUpload *task = NEW(BlobUpload);
    task->batch = batch;
    task->bytes = arena_copy(&task->arena, bytes);
    group_spawn(&batch->uploads, upload, task);
    return id;
}

bool blob_batch_flush(BlobBatch *batch, Error *err) {
    return await_uploads(batch, 0, err);
}
