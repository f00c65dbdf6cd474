/*
 * A snapshot's list of packs. In the blob store it is a stored format
 * (docs/contribute/architecture.md). In a sandbox's folder, with a key for each pack, it is that
 * sandbox's stat cache.
 */
#pragma once

#include "services/driver/snapshots/snapshots.h"

/*
 * Reads into an empty buffer. A blob that is missing, corrupt or past its limit is
 * ERR_SNAPSHOT_DAMAGED.
 */
bool transfer_load(const Snapshots *snapshots, const char *id, Buf *into, Error *err);

#define MANIFEST_VERSION 2

typedef struct {
    const char *id;
    int64_t size;
    PackContent content;
    int64_t key; /* Only the cache has this. */
} PackRef;

typedef struct {
    int64_t version;
    ARRAY(PackRef) packs;
} Manifest;
extern const WireType WIRE_MANIFEST;

/* The sums that limits apply to. */
typedef struct {
    int64_t packs;
    size_t times_bytes;
    PackContent content;
} Tally;

/* Fails with ERR_TOO_LARGE past a limit, and ERR_SNAPSHOT_DAMAGED if no pack could be like this. */
bool tally_add(Tally *tally, const PackRef *pack, const Snapshots *snapshots, Error *err);

/* Appends the blob's bytes. */
void manifest_encode(const Manifest *manifest, Buf *out);
/* Returns NULL on failure. */
Manifest *manifest_load(const Snapshots *snapshots, const char *id, Arena *arena, Error *err);

/* The cache only saves work, so none of these can fail. Without one, there are no packs. */
const Manifest *cache_read(const char *sandbox_folder, Arena *arena);
void cache_write(const char *sandbox_folder, const Manifest *manifest);
void cache_remove(const char *sandbox_folder);
