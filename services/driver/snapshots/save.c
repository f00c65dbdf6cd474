#include "common/base/map.h"
#include "common/blob/batch.h"
#include "services/driver/snapshots/helper.h"
#include "services/driver/snapshots/manifest.h"

typedef struct {
    const Snapshots *snapshots;
    const Manifest *cache;
    BlobBatch batch;
    Map reusable; /* It leads from a key to its first pack in the cache. */
    Manifest manifest;
    Tally tally;
    int64_t read_bytes;
    Arena arena;
} Saving;

static void saving_end(Saving *saving) {
    blob_batch_end(&saving->batch);
    map_free(&saving->reusable);
    arena_free(&saving->arena);
}
DEFINE_SCOPED(Saving, saving_end)

static bool append(Saving *saving, PackRef pack, Error *err) {
    *ARRAY_PUSH(&saving->arena, &saving->manifest.packs) = pack;
    if (tally_add(&saving->tally, &pack, saving->snapshots, err)) {
        return true;
    }
    if (error_is(err, ERR_SNAPSHOT_DAMAGED)) {
        return fail_helper_nonsense(err);
    }
    return false;
}

static bool take_pack(Saving *saving, const Note *note, Error *err) {
    PackRef pack = {.size = (int64_t)note->bytes.len, note->content, note->key};
    pack.content.times = arena_copy(&saving->arena, note->content.times);
    pack.id = blob_batch_add(&saving->batch, note->bytes, &saving->arena, err);
    if (!pack.id || !append(saving, pack, err)) {
        return false;
    }
    saving->read_bytes += pack.content.bytes;
    return true;
}

/* Just past the last of the cache's packs that continue `first`. */
static const PackRef *end_of_run(const Manifest *cache, const PackRef *first) {
    const PackRef *end = first + 1;
    while (end < cache->packs.items + cache->packs.count && end->content.continues) {
        end++;
    }
    return end;
}

static bool reuse(Saving *saving, int64_t key, Error *err) {
    const PackRef *first = map_get(&saving->reusable, SLICE_INT(key).data);
    if (!first) {
        return fail_helper_nonsense(err);
    }
    for (const PackRef *pack = first, *end = end_of_run(saving->cache, first); pack < end; pack++) {
        if (!append(saving, *pack, err)) {
            return false;
        }
    }
    return true;
}

static bool adopt_parent(Saving *saving, const char *id, Error *err) {
    if (text_empty(id)) {
        return true;
    }
    const Manifest *parent = manifest_load(saving->snapshots, id, &saving->arena, err);
    if (!parent) {
        return !err->transient && !fiber_cancelled();
    }
    blob_batch_assume(&saving->batch, id);
    EACH (pack, parent->packs) {
        blob_batch_assume(&saving->batch, pack->id);
    }
    return true;
}

/* Only the parent's packs are sure not to have been collected. */
static bool offer_keys(Saving *saving, Helper *helper, Error *err) {
    SCOPED(Buf) keys = {0};
    EACH (first, saving->cache->packs) {
        const char *name = SLICE_INT(first->key).data;
        if (!first->key || first->content.continues || map_get(&saving->reusable, name)) {
            continue;
        }
        const PackRef *end = end_of_run(saving->cache, first);
        const PackRef *pack = first;
        while (pack < end && blob_batch_has(&saving->batch, pack->id)) {
            pack++;
        }
        if (pack == end) {
            map_put(&saving->reusable, name, first);
            buf_add(&keys, (Slice){(const char *)&first->key, sizeof first->key});
        }
    }
    PackContent most = {.entries = saving->snapshots->max_entries};
    return helper_send(helper, &(Note){NOTE_KEYS, .bytes = buf_slice(&keys), .content = most}, err);
}

static bool take_packs(Saving *saving, Helper *helper, Error *err) {
    for (bool taken = true; taken;) {
        SCOPED(Arena) arena = {0};
        const Note *note = helper_receive(helper, &arena, err);
        if (!note) {
            break;
        }
        if (note->kind == NOTE_DONE) {
            return helper_finish(helper, err);
        }
        if (note->kind != NOTE_PACK && note->kind != NOTE_REUSE) {
            return fail_helper_nonsense(err);
        }
        taken =
            note->kind == NOTE_PACK ? take_pack(saving, note, err) : reuse(saving, note->key, err);
    }
    return false;
}

static void list_blob(SavedFiles *result, const char *id, int64_t size, Arena *arena) {
    strings_add(arena, &result->blobs, arena_text(arena, slice_of(id)));
    result->size_bytes += size;
}

/* `result` has the id of the manifest, which is `stored` so. */
static void describe(const Manifest *manifest, Slice stored, Arena *arena, SavedFiles *result) {
    list_blob(result, result->manifest, (int64_t)stored.len, arena);
    SCOPED(Map) listed = {0};
    EACH (pack, manifest->packs) {
        result->files += pack->content.files;
        if (!map_get(&listed, pack->id)) {
            map_put(&listed, pack->id, pack);
            list_blob(result, pack->id, pack->size, arena);
        }
    }
}

/* The manifest goes last: whoever finds it may count on its packs. */
static bool store_manifest(Saving *saving, Arena *arena, SavedFiles *out, Error *err) {
    SCOPED(Buf) bytes = {0};
    manifest_encode(&saving->manifest, &bytes);
    const char *id = blob_batch_flush(&saving->batch, err)
                         ? blob_batch_add(&saving->batch, buf_slice(&bytes), arena, err)
                         : NULL;
    if (!id || !blob_batch_flush(&saving->batch, err)) {
        return false;
    }
    *out = (SavedFiles){id, .uploaded_bytes = saving->batch.uploaded_bytes, saving->read_bytes};
    describe(&saving->manifest, buf_slice(&bytes), arena, out);
    return true;
}

bool snapshot_save_by(Helper *helper, const Snapshots *snapshots, const char *sandbox_folder,
                      const char *parent_manifest, Arena *arena, SavedFiles *out, Error *err) {
    SCOPED(Saving) saving = {snapshots, .batch = {snapshots->blobs},
                             .manifest = {MANIFEST_VERSION}};
    saving.cache = cache_read(sandbox_folder, &saving.arena);
    if (!adopt_parent(&saving, parent_manifest, err) || !offer_keys(&saving, helper, err) ||
        !take_packs(&saving, helper, err) || !store_manifest(&saving, arena, out, err)) {
        return error_wrap(err, "cannot save a snapshot");
    }
    cache_write(sandbox_folder, &saving.manifest);
    return true;
}

bool snapshot_save(const Snapshots *snapshots, const char *sandbox_folder,
                   const char *parent_manifest, Arena *arena, SavedFiles *out, Error *err) {
    SCOPED(Helper) helper = {0};
    if (!helper_start_saving(&helper, snapshots, sandbox_folder, err)) {
        return error_wrap(err, "cannot save a snapshot");
    }
    return snapshot_save_by(&helper, snapshots, sandbox_folder, parent_manifest, arena, out, err);
}

bool snapshot_renew(const Snapshots *snapshots, const char *manifest, Arena *arena, SavedFiles *out,
                    Error *err) {
    const Manifest *packs = manifest_load(snapshots, manifest, arena, err);
    if (!packs) {
        return false;
    }
    SCOPED(Buf) bytes = {0};
    SavedFiles result = {manifest};
    manifest_encode(packs, &bytes);
    describe(packs, buf_slice(&bytes), arena, &result);
    EACH (blob, result.blobs) {
        /* Only reading a blob tells one that is gone from a store that is away. */
        if (!blob_renew(snapshots->blobs, *blob)) {
            return snapshot_verify(snapshots, manifest, err) &&
                   fail_transient(err, ERR_UNAVAILABLE, "cannot renew a snapshot's blobs");
        }
    }
    *out = result;
    return true;
}
