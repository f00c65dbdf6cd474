#include "services/driver/snapshots/manifest.h"

#include "common/blob/batch.h"
#include "common/blob/collection.h"
#include "common/io/file.h"
#include "common/io/offload.h"
#include "common/wire/compress.h"

#define MANIFEST_MAX_BYTES (64 * MIB)
#define TIMES_MAX_BYTES (32 * MIB)
#define CACHE_NAME "snapshot-cache"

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
        if (!blob_await_retry(snapshots->blobs, retries, err)) {
            return false;
        }
    }
    return true;
}

static const WireField PACK_FIELDS[] = {
    FIELD("id", PackRef, id, .required = true, .valid = blob_id_valid),
    FIELD("size", PackRef, size),
    STRUCT_FIELD("content", PackRef, content, WIRE_PACK_CONTENT),
    FIELD("key", PackRef, key),
};
static const WireType WIRE_PACK_REF = WIRE_TYPE(PackRef, PACK_FIELDS);

static const WireField MANIFEST_FIELDS[] = {
    FIELD("version", Manifest, version, .required = true),
    ARRAY_FIELD("packs", Manifest, packs, WIRE_PACK_REF),
};
const WireType WIRE_MANIFEST = WIRE_TYPE(Manifest, MANIFEST_FIELDS);
/* What every version has. */
static const WireType WIRE_VERSION = {"Manifest", sizeof(Manifest), MANIFEST_FIELDS, 1};

static bool is_within(int64_t number, int64_t most) {
    return number >= 0 && number <= most;
}

bool tally_add(Tally *tally, const PackRef *pack, const Snapshots *snapshots, Error *err) {
    const PackContent *content = &pack->content;
    if (pack->size < 1 || pack->size > PACK_MAX_BYTES ||
        !is_within(content->bytes, PACK_MAX_BYTES) ||
        !is_within(content->entries, content->bytes) ||
        !is_within(content->files, content->entries) ||
        (tally->times_bytes += content->times.len) > TIMES_MAX_BYTES) {
        return fail(err, ERR_SNAPSHOT_DAMAGED, "it holds an impossible pack");
    }
    tally->content.bytes += content->bytes;
    tally->content.entries += content->entries;
    tally->content.files += content->files;
    if (tally->content.bytes > snapshots->max_bytes) {
        return fail(err, ERR_TOO_LARGE, "a snapshot may hold up to %ld MiB",
                    snapshots->max_bytes / MIB);
    }
    if (tally->content.entries > snapshots->max_entries) {
        return fail(err, ERR_TOO_LARGE, "a snapshot may hold up to %ld files and folders",
                    snapshots->max_entries);
    }
    return ++tally->packs <= SNAPSHOT_MAX_PACKS ||
           fail(err, ERR_TOO_LARGE, "a snapshot may have up to %d packs", SNAPSHOT_MAX_PACKS);
}

/* The arguments of one operation, on their way to a thread. */
typedef struct {
    const Manifest *source;
    Manifest *result;
    Buf *bytes;
    const char *sandbox_folder;
    Arena *arena;
} ManifestOperation;

static bool encode_stored(void *arg, Error *err) {
    const ManifestOperation *op = arg;
    SCOPED(Arena) arena = {0};
    Manifest keyless = {MANIFEST_VERSION};
    EACH (pack, op->source->packs) {
        *ARRAY_PUSH(&arena, &keyless.packs) = (PackRef){pack->id, pack->size, pack->content};
    }
    SCOPED(Compressor) compressor = {0};
    compress_frame(&compressor, op->bytes, wire_encode_in(&arena, &WIRE_MANIFEST, &keyless));
    return true;
}

void manifest_encode(const Manifest *manifest, Buf *out) {
    offload(encode_stored, &(ManifestOperation){manifest, .bytes = out}, IGNORE_ERROR);
}

static bool decode_stored(void *arg, Error *err) {
    ManifestOperation *op = arg;
    SCOPED(Buf) plain = {0};
    const Manifest *head = expand_frame(&plain, buf_slice(op->bytes), MANIFEST_MAX_BYTES, err)
                               ? wire_decode(op->arena, &WIRE_VERSION, buf_slice(&plain), err)
                               : NULL;
    if (head && head->version > MANIFEST_VERSION) {
        return fail(err, ERR_INVALID, "its format is version %ld, which needs a later release",
                    head->version);
    }
    op->result = head ? wire_decode(op->arena, &WIRE_MANIFEST, buf_slice(&plain), err) : NULL;
    return op->result || fail(err, ERR_SNAPSHOT_DAMAGED, "its manifest: %s", err->message);
}

Manifest *manifest_load(const Snapshots *snapshots, const char *id, Arena *arena, Error *err) {
    SCOPED(Buf) stored = {.limit = MANIFEST_MAX_BYTES};
    ManifestOperation op = {.bytes = &stored, .arena = arena};
    return transfer_load(snapshots, id, &stored, err) && offload(decode_stored, &op, err)
               ? op.result
               : NULL;
}

static bool read_cache(void *arg, Error *err) {
    ManifestOperation *op = arg;
    SCOPED(Buf) bytes = {.limit = 2 * MANIFEST_MAX_BYTES};
    return file_read(path_join(op->arena, op->sandbox_folder, CACHE_NAME), &bytes, err) &&
           (op->result = wire_decode(op->arena, &WIRE_MANIFEST, buf_slice(&bytes), err)) &&
           op->result->version == MANIFEST_VERSION;
}

const Manifest *cache_read(const char *sandbox_folder, Arena *arena) {
    static const Manifest NONE = {0};
    ManifestOperation op = {.sandbox_folder = sandbox_folder, .arena = arena};
    return offload(read_cache, &op, IGNORE_ERROR) ? op.result : &NONE;
}

static bool write_cache(void *arg, Error *err) {
    const ManifestOperation *op = arg;
    SCOPED(Arena) arena = {0};
    return file_replace(path_join(&arena, op->sandbox_folder, CACHE_NAME),
                        wire_encode_in(&arena, &WIRE_MANIFEST, op->source), 0600,
                        FILE_SURVIVES_CRASH, err);
}

void cache_write(const char *sandbox_folder, const Manifest *manifest) {
    offload(write_cache, &(ManifestOperation){manifest, .sandbox_folder = sandbox_folder},
            IGNORE_ERROR);
}

void cache_remove(const char *sandbox_folder) {
    SCOPED(Arena) arena = {0};
    path_remove(path_join(&arena, sandbox_folder, CACHE_NAME), IGNORE_ERROR);
}
