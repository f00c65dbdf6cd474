/*
 * A snapshot's list of packs. In the blob store it is a stored format
 * (docs/contribute/architecture.md). In a sandbox's folder, with a key for each pack, it is that
 * sandbox's stat cache.
 */
#pragma once

#include "services/driver/snapshots/snapshots.h"

/*
 * Packs and manifests on their way to and from the blob store. A snapshot may take thousands of
 * requests, so each is tried again a few times before its failure ends the whole.
 */
bool transfer_save(const Snapshots *snapshots, Slice bytes, Error *err);
/*
 * Reads into an empty buffer. A blob that is missing, corrupt or past its limit is
 * ERR_SNAPSHOT_DAMAGED.
 */
bool transfer_load(const Snapshots *snapshots, const char *id, Buf *into, Error *err);

/* How many to run side by side. */
size_t transfers_at_once(const Snapshots *snapshots);

#define MANIFEST_VERSION 1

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
