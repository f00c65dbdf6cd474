#include "common/base/log.h"
#include "common/blob/batch.h"
#include "services/driver/snapshots/manifest.h"
#include "services/driver/snapshots/staging.h"

/* Several fibers fetch packs, and take turns to hand them to the helper in order. */
typedef struct {
    const Snapshots *snapshots;
    const Manifest *manifest;
    Helper *helper;
    size_t claimed;
    size_t sent;
    Cond progress;
    bool failed;
    Error error;
} PackFeed;

static bool pass_on(PackFeed *feed, size_t index, Error *err) {
    const PackRef *pack = &feed->manifest->packs.items[index];
    SCOPED(Buf) bytes = {.limit = (size_t)pack->size};
    if (!transfer_load(feed->snapshots, pack->id, &bytes, err)) {
        return false;
    }
    while (feed->sent < index) {
        if (!cond_wait(&feed->progress, NO_DEADLINE, err)) {
            return false;
        }
    }
    Note note = {NOTE_PACK, .bytes = buf_slice(&bytes), .content = pack->content};
    return helper_send(feed->helper, &note, err);
}

static void keep_feeding(void *arg) {
    PackFeed *feed = arg;
    while (!feed->failed && !fiber_cancelled() && feed->claimed < feed->manifest->packs.count) {
        Error err;
        if (pass_on(feed, feed->claimed++, &err)) {
            feed->sent++;
        } else if (!feed->failed) {
            feed->failed = true;
            feed->error = err;
        }
        cond_wake_all(&feed->progress);
    }
}

static bool send_packs(PackFeed *feed, Error *err) {
    FiberGroup feeders = {0};
    for (size_t i = 0; i < blob_transfers_at_once(feed->snapshots->blobs); i++) {
        group_spawn(&feeders, keep_feeding, feed);
    }
    bool waited = true;
    while (waited && !feed->failed && feed->sent < feed->manifest->packs.count) {
        waited = cond_wait(&feed->progress, NO_DEADLINE, err);
    }
    group_stop(&feeders);
    if (waited && feed->failed) {
        *err = feed->error;
    }
    return waited && !feed->failed && helper_send(feed->helper, &(Note){NOTE_DONE}, err);
}

/* Gives the manifest's packs their keys. */
static bool unpack(Helper *helper, const Snapshots *snapshots, Manifest *manifest, Error *err) {
    SCOPED(Arena) arena = {0};
    if (!send_packs(&(PackFeed){snapshots, manifest, helper}, err)) {
        return false;
    }
    const Note *keys = helper_expect(helper, NOTE_KEYS, &arena, err);
    if (!keys || !helper_expect(helper, NOTE_DONE, &arena, err)) {
        return false;
    }
    Slice rest = keys->bytes;
    EACH (pack, manifest->packs) {
        pack->key = 0;
        if (rest.len >= sizeof pack->key) {
            memcpy(&pack->key, rest.data, sizeof pack->key);
            rest = slice_skip(rest, sizeof pack->key);
        }
    }
    return helper_finish(helper, err);
}

static bool check_limits(const Snapshots *snapshots, const Manifest *manifest, Error *err) {
    Tally tally = {0};
    EACH (pack, manifest->packs) {
        if (!tally_add(&tally, pack, snapshots, err)) {
            return false;
        }
    }
    return tally.packs > 0 || fail(err, ERR_SNAPSHOT_DAMAGED, "it holds nothing");
}

static bool unpack_in(const char *staging, const Snapshots *snapshots, Manifest *manifest,
                      Error *err) {
    SCOPED(Helper) helper = {0};
    return helper_start_writing(&helper, snapshots, "restore", staging, err) &&
           unpack(&helper, snapshots, manifest, err);
}

bool snapshot_restore_by(Helper *helper, const Snapshots *snapshots, const char *manifest,
                         const char *sandbox_folder, Error *err) {
    SCOPED(Arena) arena = {0};
    Manifest *packs = manifest_load(snapshots, manifest, &arena, err);
    if (!packs || !check_limits(snapshots, packs, err) || !unpack(helper, snapshots, packs, err)) {
        return error_wrap(err, "cannot restore the snapshot");
    }
    cache_write(sandbox_folder, packs);
    return true;
}

bool snapshot_restore(const Snapshots *snapshots, const char *manifest, const char *sandbox_folder,
                      Error *err) {
    SCOPED(Arena) arena = {0};
    Manifest *packs = manifest_load(snapshots, manifest, &arena, err);
    const char *staging = packs && check_limits(snapshots, packs, err)
                              ? staging_open(snapshots, sandbox_folder, &arena, err)
                              : NULL;
    bool restored = staging && unpack_in(staging, snapshots, packs, err) &&
                    staging_swap(staging, sandbox_folder, err);
    if (restored) {
        cache_write(sandbox_folder, packs);
    }
    Error leftover;
    if (staging && !staging_remove(snapshots, staging, &leftover)) {
        log_warn("%s is left until the next restore: %s", staging, leftover.message);
    }
    return restored || error_wrap(err, "cannot restore the snapshot");
}

bool snapshot_verify(const Snapshots *snapshots, const char *manifest, Error *err) {
    SCOPED(Arena) arena = {0};
    const Manifest *packs = manifest_load(snapshots, manifest, &arena, err);
    for (size_t i = 0; packs && i < packs->packs.count; i++) {
        SCOPED(Buf) bytes = {.limit = (size_t)packs->packs.items[i].size};
        if (!transfer_load(snapshots, packs->packs.items[i].id, &bytes, err)) {
            return false;
        }
    }
    return packs != NULL;
}
