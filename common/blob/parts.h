/*
 * Content that is stored again and again with small changes. If it is long, it is cut into parts
 * where its own bytes say, so that its versions have most parts in common. Each part is a blob, and
 * a list of them is kept under the id that the whole would have as a blob. Collection spares the
 * parts of any list that exists.
 */
#pragma once

#include "common/blob/batch.h"
#include "common/crypto/hash.h"

#define PART_MAX_BYTES (256 * KIB) /* Content that is no longer is one plain blob. */

/* Set the first two members of a zeroed one. Several writers may share a batch. */
typedef struct {
    BlobBatch *batch;
    const char *former; /* The parts of this earlier version, if any, are not saved again. */
    Hasher *whole;
    Buf pending;
    Buf list;
} PartsWriter;

void parts_writer_free(PartsWriter *writer);
DEFINE_SCOPED(PartsWriter, parts_writer_free)
bool parts_write(PartsWriter *writer, Slice bytes, Error *err);
/* Returns the id once the content would survive a power loss, or NULL. */
const char *parts_commit(PartsWriter *writer, Arena *arena, Error *err);

/* Does as blob_open, also for content that is in parts. */
int parts_open(const BlobStore *store, const char *id, int64_t *size, Error *err);
/* Reads a list into an empty buffer. It has a line for each part, with its id and its size. */
bool parts_read_list(const BlobStore *store, const char *id, Buf *into, Error *err);
