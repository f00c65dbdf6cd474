/* A blob folder and a driver's folder, with the real helper under the real bubblewrap. */
#pragma once

#include "common/io/file.h"
#include "services/driver/snapshots/snapshots.h"
#include "tests/unit/support/check.h"

typedef struct {
    BlobStore blobs;
    Snapshots snapshots;
    const char *folder;
} Rig;

Rig *rig_open(void);
void rig_close(Rig *rig);
DEFINE_OWNED(Rig, rig_close)

const char *sandbox_path(const Rig *rig, const char *sandbox);
/*
 * Runs a bash script, which must succeed, in a sandbox's folder and as its account, but heedless
 * of modes. `noise COUNT OFFSET` prints from 8 MiB of fixed random bytes. Returns the output.
 */
const char *run_in(const Rig *rig, const char *sandbox, const char *script);
/* A digest of all that a snapshot keeps, as GNU tar sees it. */
const char *fingerprint(const Rig *rig, const char *sandbox);

SavedFiles saved(const Rig *rig, const char *sandbox, const char *parent);
bool try_restore(const Rig *rig, const char *manifest, const char *sandbox);
/* Restores into the sandbox "copy", and compares. */
void check_round_trip(const Rig *rig, const char *manifest, const char *sandbox);
/* Returns once the clock that stamps files has moved on. */
void await_tick(void);
