/* What collection needs of a blob store. Nothing here touches a file or key of another shape. */
#pragma once

#include "common/blob/blob.h"

#define BLOB_OWNER_FILE "installation"

typedef struct {
    const char *id;
    int64_t size;
    int64_t modified_ms;
} BlobInfo;
typedef ARRAY(BlobInfo) BlobInfos;

/* Takes up to 1,000 blobs, which it may remove. It may wait. False ends the listing. */
typedef bool BlobVisitor(void *arg, BlobInfos page, Error *err);
/* Lists, in no order, every blob but the one that blob_store_try saves. */
bool blob_list(const BlobStore *store, BlobVisitor *visit, void *arg, Error *err);

/* Removes a blob unless it is gone, or has been saved or renewed since `before_ms`. */
bool blob_remove(const BlobStore *store, const char *id, int64_t before_ms, bool *removed,
                 Error *err);
/* These do the same for the lists of parts.h. A list's parts are blobs, and are not removed. */
bool blob_list_lists(const BlobStore *store, BlobVisitor *visit, void *arg, Error *err);
bool blob_remove_list(const BlobStore *store, const char *id, int64_t before_ms, bool *removed,
                      Error *err);
/* Removes what writers began, and have not added to since `before_ms`. */
bool blob_remove_drafts(const BlobStore *store, int64_t before_ms, Error *err);

/* The name of whom the store belongs to: empty if it has none, NULL on failure. */
const char *blob_store_owner(const BlobStore *store, Arena *arena, Error *err);
bool blob_store_set_owner(const BlobStore *store, const char *owner, Error *err);
