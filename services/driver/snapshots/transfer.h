/*
 * Packs and manifests on their way to and from the blob store. A snapshot may take thousands of
 * requests, so each is tried again a few times before its failure ends the whole.
 */
#pragma once

#include "services/driver/snapshots/snapshots.h"

bool transfer_save(const Snapshots *snapshots, Slice bytes, Error *err);
/*
 * Reads into an empty buffer. A blob that is missing, corrupt or past its limit is
 * ERR_SNAPSHOT_DAMAGED.
 */
bool transfer_load(const Snapshots *snapshots, const char *id, Buf *into, Error *err);

/* How many to run side by side. */
size_t transfers_at_once(const Snapshots *snapshots);
