#include "services/driver/snapshots/transfer.h"

#include "common/blob/collection.h"

/* A folder's flushes would else take all of the threads that the driver's other work needs. */
#define FOLDER_TRANSFERS 2
#define BUCKET_TRANSFERS 8
#define BUCKET_RETRIES 3
#define FIRST_RETRY_MS 100L

/* Waits, and says whether to try again. */
static bool await_retry(const Snapshots *snapshots, int retries, Error *err) {
    return snapshots->blobs->bucket && error_is(err, ERR_UNAVAILABLE) && retries < BUCKET_RETRIES &&
           fiber_sleep(FIRST_RETRY_MS << retries, err);
}

bool transfer_save(const Snapshots *snapshots, Slice bytes, Error *err) {
    SCOPED(Arena) arena = {0};
    for (int retries = 0; !blob_save(snapshots->blobs, bytes, &arena, err); retries++) {
        if (!await_retry(snapshots, retries, err)) {
            return false;
        }
    }
    return true;
}

/* A session gives up a damaged checkpoint for good, so an empty mount must not pass for damage. */
static bool is_installations(const BlobStore *store) {
    SCOPED(Arena) arena = {0};
    return !text_empty(blob_store_owner(store, &arena, IGNORE_ERROR));
}

bool transfer_load(const Snapshots *snapshots, const char *id, Buf *into, Error *err) {
    for (int retries = 0; !blob_load(snapshots->blobs, id, into, err); retries++) {
        if (error_is(err, ERR_NOT_FOUND) && !is_installations(snapshots->blobs)) {
            return fail_transient(err, ERR_UNAVAILABLE,
                                  "this driver's blob store lacks a snapshot and the file `%s`, so "
                                  "it may not be the one that the gateway has",
                                  BLOB_OWNER_FILE);
        }
        if (error_is(err, ERR_NOT_FOUND) || error_is(err, ERR_BLOB_DAMAGED) ||
            error_is(err, ERR_TOO_LARGE)) {
            return fail(err, ERR_SNAPSHOT_DAMAGED, "%s", err->message);
        }
        if (!await_retry(snapshots, retries, err)) {
            return false;
        }
    }
    return true;
}

size_t transfers_at_once(const Snapshots *snapshots) {
    return snapshots->blobs->bucket ? BUCKET_TRANSFERS : FOLDER_TRANSFERS;
}
