/*
 * The blob store, for payloads too large for a queue: a folder that the services share, or
 * an S3 bucket.
 * A blob is named by the SHA-256 of its content, in hex, so saving it twice is harmless.
 */
#pragma once

#include "common/blob/bucket.h"

#define ERR_BLOB_DAMAGED "blob_damaged"

typedef struct {
    const char *folder; /* With a bucket, it holds only nameless files that are in transit. */
    Bucket *bucket;     /* It is NULL if the blobs are in the folder. */
} BlobStore;

bool blob_store_open(BlobStore *store, const char *folder, Error *err);
bool blob_store_open_bucket(BlobStore *store, const BucketSpec *spec, const char *spool_folder,
                            Error *err);
/* Takes a zeroed store too. */
void blob_store_close(BlobStore *store);
DEFINE_SCOPED(BlobStore, blob_store_close)
DEFINE_OWNED(BlobStore, blob_store_close)
/* Saves a small blob, always the same one, and reads it back. */
bool blob_store_try(const BlobStore *store, Error *err);

bool blob_id_valid(Slice id);
/*
 * Makes a blob count as just saved, so that collection spares it. This must come before any new
 * reference to a blob that may have none. False if it is gone, or the store cannot be asked.
 */
bool blob_renew(const BlobStore *store, const char *id);

/*
 * Returns a file to read the blob from, or -1. `size` may be NULL. From a bucket, the whole blob
 * is fetched and checked against its id first.
 */
int blob_open(const BlobStore *store, const char *id, int64_t *size, Error *err);
/*
 * Reads a blob into an empty buffer, within its limit, and checks it against its id. A missing one
 * is ERR_NOT_FOUND only if the store itself is there.
 */
bool blob_load(const BlobStore *store, const char *id, Buf *into, Error *err);

/* Returns an empty file, or -1. Having no name, it goes when it is closed, even by a crash. */
int blob_spool(const BlobStore *store, Arena *arena, Error *err);

typedef struct BlobWriter BlobWriter;

BlobWriter *blob_create(const BlobStore *store, Error *err);
/* Discards the blob unless it was committed. */
void blob_writer_free(BlobWriter *writer);
DEFINE_OWNED(BlobWriter, blob_writer_free)
bool blob_write(BlobWriter *writer, Slice bytes, Error *err);
/* Returns the id once the blob would survive a power loss, or NULL. */
const char *blob_commit(BlobWriter *writer, Arena *arena, Error *err);

/* Returns the id, or NULL. */
const char *blob_save(const BlobStore *store, Slice content, Arena *arena, Error *err);
/* Saves a copy of a file. Returns its id, or NULL. */
const char *blob_save_file(const BlobStore *store, const char *path, Arena *arena, Error *err);

/* These move a small file that is not named by its content. The buffer must have a limit. */
bool blob_store_get(const BlobStore *store, const char *key, Buf *into, Error *err);
bool blob_store_put(const BlobStore *store, const char *key, Slice content, Error *err);
