/* Saves many small blobs side by side, each once. */
#pragma once

#include "common/base/map.h"
#include "common/blob/blob.h"
#include "common/io/fiber.h"

/* Set `store` in a zeroed one. */
typedef struct {
    const BlobStore *store;
    int64_t uploaded_bytes;
    Map stored;
    FiberGroup uploads;
    bool failed;
    Error error;
} BlobBatch;

/* Gives up the uploads that have not been waited for. */
void blob_batch_end(BlobBatch *batch);
DEFINE_SCOPED(BlobBatch, blob_batch_end)

/* Takes a blob for stored. It is not renewed, so something must be keeping it from collection. */
void blob_batch_assume(BlobBatch *batch, const char *id);
bool blob_batch_has(const BlobBatch *batch, const char *id);
/* Begins to save a copy of the bytes, unless the batch has them. Returns their id, or NULL. */
const char *blob_batch_add(BlobBatch *batch, Slice bytes, Arena *arena, Error *err);
/* Waits until all that has been added is stored. */
bool blob_batch_flush(BlobBatch *batch, Error *err);

/* How many small blobs to move side by side. */
size_t blob_transfers_at_once(const BlobStore *store);
/* One failure among thousands of requests need not end them all. Says whether to try again. */
bool blob_await_retry(const BlobStore *store, int retries, Error *err);
