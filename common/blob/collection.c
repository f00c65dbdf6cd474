#include "common/blob/collection.h"

#include "common/base/config.h"
#include "common/blob/layout.h"
#include "common/io/fiber.h"
#include "common/io/file.h"
#include "common/io/offload.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define PAGE_ENTRIES 1000
#define SHARDS 256
#define OWNER_MAX_BYTES KIB
/* A blob's age, as the bucket told it, is not acted on later than this. */
#define AGE_VALID_MS (2 * SECOND_MS)

DEFINE_OWNED(DIR, closedir)

typedef struct {
    BlobVisitor *visit;
    void *arg;
    bool of_lists;
    const char *trial_id;
} BlobListing;

/* A folder that is read a page at a time, on a thread. */
typedef struct {
    const char *path;
    DIR *stream;
    bool ended;
    Arena arena;
    BlobInfos files; /* Each has its file's name as its id. */
} Folder;

static void folder_close(Folder *folder) {
    DIR_drop(&folder->stream);
    arena_free(&folder->arena);
}
DEFINE_SCOPED(Folder, folder_close)

static int64_t modified_ms(const struct stat *status) {
    return status->st_mtim.tv_sec * SECOND_MS + status->st_mtim.tv_nsec / 1000000;
}

static bool read_files(void *arg, Error *err) {
    Folder *folder = arg;
    if (!folder->stream && !(folder->stream = opendir(folder->path))) {
        folder->ended = true;
        if (errno != ENOENT && errno != ENOTDIR) {
            return fail_errno(err, "cannot list %s", folder->path);
        }
        return true;
    }
    for (size_t i = 0; i < PAGE_ENTRIES; i++) {
        errno = 0;
        const struct dirent *entry = readdir(folder->stream);
        if (!entry) {
            folder->ended = true;
            return errno == 0 || fail_errno(err, "cannot list %s", folder->path);
        }
        struct stat status;
        if (fstatat(dirfd(folder->stream), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode)) {
            const char *name = arena_text(&folder->arena, slice_of(entry->d_name));
            *ARRAY_PUSH(&folder->arena, &folder->files) =
                (BlobInfo){name, status.st_size, modified_ms(&status)};
        }
    }
    return true;
}

static bool next_files(Folder *folder, Error *err) {
    arena_free(&folder->arena);
    folder->files = (BlobInfos){0};
    if (fiber_cancelled()) {
        return fail(err, ERR_CANCELLED, "cancelled");
    }
    return offload(read_files, folder, err);
}

static bool is_listed(const BlobListing *listing, Slice folder, const char *name) {
    size_t len = strlen(name);
    return len == 2UL * DIGEST_BYTES && strspn(name, "0123456789abcdef") == len &&
           slice_equal(folder, listing->of_lists ? S(LISTS_FOLDER) : (Slice){name, 2}) &&
           !text_equal(name, listing->trial_id);
}

static bool list_folder(const BlobListing *listing, const BlobStore *store, const char *name,
                        Error *err) {
    SCOPED(Arena) arena = {0};
    SCOPED(Folder) folder = {path_join(&arena, store->folder, name)};
    while (!folder.ended) {
        if (!next_files(&folder, err)) {
            return false;
        }
        BlobInfos page = {0};
        EACH (file, folder.files) {
            if (is_listed(listing, slice_of(name), file->id)) {
                *ARRAY_PUSH(&folder.arena, &page) = *file;
            }
        }
        if (page.count && !listing->visit(listing->arg, page, err)) {
            return false;
        }
    }
    return true;
}

static bool list_bucket(const BlobListing *listing, Bucket *bucket, Error *err) {
    SCOPED(Buf) from = {0};
    do {
        SCOPED(Arena) arena = {0};
        BucketPage listed;
        if (!bucket_list(bucket, listing->of_lists ? LISTS_FOLDER "/" : "", buf_text(&from), &arena,
                         &listed, err)) {
            return false;
        }
        BlobInfos page = {0};
        EACH (object, listed.objects) {
            Slice name = slice_of(object->key);
            Slice shard = slice_split(&name, '/');
            if (is_listed(listing, shard, name.data)) {
                *ARRAY_PUSH(&arena, &page) =
                    (BlobInfo){name.data, object->size, object->modified_ms};
            }
        }
        if (page.count && !listing->visit(listing->arg, page, err)) {
            return false;
        }
        buf_set(&from, slice_of(listed.next));
    } while (from.len);
    return true;
}

bool blob_list(const BlobStore *store, BlobVisitor *visit, void *arg, Error *err) {
    SCOPED(Arena) arena = {0};
    BlobListing listing = {visit, arg, false, sha256_hex(S(TRIAL_BLOB), &arena)};
    if (store->bucket) {
        return list_bucket(&listing, store->bucket, err);
    }
    for (unsigned shard = 0; shard < SHARDS; shard++) {
        if (!list_folder(&listing, store, arena_printf(&arena, "%02x", shard), err)) {
            return false;
        }
    }
    return true;
}

bool blob_list_lists(const BlobStore *store, BlobVisitor *visit, void *arg, Error *err) {
    BlobListing listing = {visit, arg, true, ""};
    return store->bucket ? list_bucket(&listing, store->bucket, err)
                         : list_folder(&listing, store, LISTS_FOLDER, err);
}

typedef struct {
    const char *path;
    const char *aside;
    int64_t before_ms;
    bool *removed;
} Removal;

static bool is_older(const char *path, int64_t before_ms) {
    struct stat status;
    return lstat(path, &status) == 0 && S_ISREG(status.st_mode) && modified_ms(&status) < before_ms;
}

/* Once it is aside, no writer can renew it, so the second look at its age is final. */
static bool remove_file(void *arg, Error *err) {
    const Removal *removal = arg;
    if (!is_older(removal->path, removal->before_ms)) {
        return true;
    }
    if (rename(removal->path, removal->aside) != 0) {
        return errno == ENOENT || fail_errno(err, "cannot remove %s", removal->path);
    }
    if (!is_older(removal->aside, removal->before_ms)) {
        return rename(removal->aside, removal->path) == 0 ||
               fail_errno(err, "cannot put %s back as %s", removal->aside, removal->path);
    }
    *removal->removed = true;
    return path_remove(removal->aside, err);
}

static bool remove_object(Bucket *bucket, const char *key, int64_t before_ms, bool *removed,
                          Error *err) {
    Deadline valid = deadline_in(AGE_VALID_MS);
    int64_t second_ms = 0;
    if (!bucket_modified(bucket, key, &second_ms, err)) {
        return error_is(err, ERR_NOT_FOUND);
    }
    if (second_ms + SECOND_MS > before_ms || deadline_left_ms(valid) == 0) {
        return true;
    }
    *removed = bucket_delete(bucket, key, err);
    return *removed;
}

static bool remove_key(const BlobStore *store, const char *key, int64_t before_ms, bool *removed,
                       Error *err) {
    SCOPED(Arena) arena = {0};
    *removed = false;
    if (store->bucket) {
        return remove_object(store->bucket, key, before_ms, removed, err);
    }
    Removal removal = {path_join(&arena, store->folder, key),
                       blob_draft_path(store->folder, &arena), before_ms, removed};
    return offload(remove_file, &removal, err);
}

bool blob_remove(const BlobStore *store, const char *id, int64_t before_ms, bool *removed,
                 Error *err) {
    REQUIRE(blob_id_valid(slice_of(id)));
    SCOPED(Arena) arena = {0};
    return remove_key(store, blob_key(id, &arena), before_ms, removed, err);
}

bool blob_remove_list(const BlobStore *store, const char *id, int64_t before_ms, bool *removed,
                      Error *err) {
    REQUIRE(blob_id_valid(slice_of(id)));
    SCOPED(Arena) arena = {0};
    return remove_key(store, blob_list_key(id, &arena), before_ms, removed, err);
}

bool blob_remove_drafts(const BlobStore *store, int64_t before_ms, Error *err) {
    SCOPED(Arena) arena = {0};
    size_t name_len = strlen(id_make(&arena, DRAFT_PREFIX, (Digest){0}));
    /* With a bucket, drafts have no name and go by themselves. */
    SCOPED(Folder)
    drafts = {path_join(&arena, store->folder, DRAFTS_FOLDER), .ended = store->bucket != NULL};
    while (!drafts.ended) {
        if (!next_files(&drafts, err)) {
            return false;
        }
        EACH (file, drafts.files) {
            Slice name = slice_of(file->id);
            if (name.len == name_len && slice_take_prefix(&name, S(DRAFT_PREFIX "_")) &&
                slice_is_word(name, "") && file->modified_ms < before_ms &&
                !path_remove(path_join(&drafts.arena, drafts.path, file->id), err)) {
                return false;
            }
        }
    }
    return true;
}

const char *blob_store_owner(const BlobStore *store, Arena *arena, Error *err) {
    SCOPED(Buf) owner = {.limit = OWNER_MAX_BYTES};
    if (blob_store_get(store, BLOB_OWNER_FILE, &owner, err)) {
        return arena_text(arena, config_clean(buf_slice(&owner)));
    }
    return error_is(err, ERR_NOT_FOUND) ? "" : NULL;
}

bool blob_store_set_owner(const BlobStore *store, const char *owner, Error *err) {
    SCOPED(Arena) arena = {0};
    Slice line = slice_of(arena_printf(&arena, "%s\n", owner));
    return blob_store_put(store, BLOB_OWNER_FILE, line, err);
}
