/* Objects in an S3 bucket, moved to and from files. A failure that may pass is marked transient. */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"
#include "common/blob/bucket_spec.h"

#define OBJECT_MAX_BYTES (1024 * GIB)

/* Borrows the strings, and makes no call. Fails on a URL of the wrong form, without quoting it. */
Bucket *bucket_open(const BucketSpec *spec, Error *err);
void bucket_close(Bucket *bucket);
/* Gets credentials now, which every other call does if it needs to. */
bool bucket_log_in(Bucket *bucket, Error *err);

/* Stores the first `size` bytes of a file, whose hash is `sha256`, in hex. */
bool bucket_put(Bucket *bucket, const char *key, int fd, int64_t size, const char *sha256,
                Error *err);
/* Writes the object to `fd`. A missing one is ERR_NOT_FOUND. */
bool bucket_get(Bucket *bucket, const char *key, int fd, int64_t max_bytes, Error *err);
/* When the object was last stored, to the second. A missing one is ERR_NOT_FOUND. */
bool bucket_modified(Bucket *bucket, const char *key, int64_t *modified_ms, Error *err);
/* Stores the object anew, without moving its bytes. */
bool bucket_touch(Bucket *bucket, const char *key, Error *err);
bool bucket_delete(Bucket *bucket, const char *key, Error *err);

typedef struct {
    const char *key; /* It keeps the escapes of the listing's XML. */
    int64_t size;
    int64_t modified_ms;
} BucketObject;

typedef struct {
    ARRAY(BucketObject) objects;
    const char *next; /* It is empty on the last page. */
} BucketPage;

/* Lists up to 1,000 objects whose keys begin so. `from` is empty, or the last page's `next`. */
bool bucket_list(Bucket *bucket, const char *beginning, const char *from, Arena *arena,
                 BucketPage *out, Error *err);
