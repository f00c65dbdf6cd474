#include "services/snapshot/builder.h"

#include "common/io/file.h"
#include "proto/messages/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

/* Gives each file with several names one more, its number, until all of them are made. */
#define LINKS_FOLDER "links"
#define BLOCK_BYTES (4 * KIB)
#define SECOND_NS 1000000000
#define TICK_WAIT_MAX_MS 20

/* A file or folder that gets its mode and time once it is filled. */
typedef struct {
    Fd fd;
    PackEntry entry; /* Its slices are empty. */
} Unfinished;

/* Where a file's key_of_content belongs. */
typedef struct {
    size_t pack;
    size_t place;
} KeySlot;

typedef struct {
    int64_t link;
    bool has_content;
    KeySlot slot;
} Linked;

struct Builder {
    int top;
    Fd links;
    Unfinished folders[DEPTH_MAX_LEVELS];
    size_t depth;
    Unfinished large;
    KeySlot large_slot;
    int64_t large_filled; /* It is filled up to this offset, which is -1 before its first piece. */
    ARRAY(Linked) linked;
    ARRAY(uint64_t) keys;
    struct timespec latest_change;
    Arena arena;
};

static bool fail_damaged(const char *what, Error *err) {
    return fail(err, ERR_SNAPSHOT_DAMAGED, "it holds %s", what);
}

static bool fail_to_make(const PackEntry *entry, Error *err) {
    if (errno == EEXIST || errno == ENOENT) {
        return fail_damaged(errno == EEXIST ? "something twice" : "a hard link to nothing", err);
    }
    return fail_errno(err, "cannot make %.*s", SLICE_ARG(entry->name));
}

Builder *builder_new(int top, Error *err) {
    OWNED(Builder) builder = NEW(Builder);
    builder->top = top;
    builder->large.fd = -1;
    mkdirat(top, LINKS_FOLDER, S_IRWXU);
    builder->links = openat(top, LINKS_FOLDER, O_PATH | O_DIRECTORY | O_NOFOLLOW);
    bool made = builder->links >= 0 || fail_errno(err, "cannot make a folder");
    return made ? STEAL(builder) : NULL;
}

void builder_free(Builder *builder) {
    while (builder->depth) {
        fd_close(&builder->folders[--builder->depth].fd);
    }
    fd_close(&builder->large.fd);
    fd_close(&builder->links);
    arena_free(&builder->arena);
    free(builder);
}

static bool has_nul(Slice bytes) {
    return slice_contains(bytes, S("\0"));
}

static bool is_top_folder(const PackEntry *entry) {
    EACH (name, SNAPSHOT_FOLDERS) {
        if (slice_is(entry->name, *name)) {
            return entry->kind == ENTRY_FOLDER && (entry->mode & S_IRWXU) == S_IRWXU;
        }
    }
    return false;
}

static bool check_entry(const Builder *builder, const PackEntry *entry, Error *err) {
    Slice name = entry->name;
    if (name.len == 0 || name.len > NAME_MAX || has_nul(name) || slice_contains(name, S("/")) ||
        slice_is(name, ".") || slice_is(name, "..")) {
        return fail_damaged("an impossible name", err);
    }
    if (entry->depth < 0 || entry->depth > (int64_t)builder->depth ||
        entry->depth >= DEPTH_MAX_LEVELS || (entry->depth == 0 && !is_top_folder(entry))) {
        return fail_damaged("an entry outside its folders", err);
    }
    Slice target = entry->kind == ENTRY_SYMLINK ? entry->data : S(".");
    if (entry->kind < ENTRY_FOLDER || entry->kind > ENTRY_HARD_LINK || entry->mode & ~ALLPERMS ||
        entry->mtime_ns < 0 || entry->mtime_ns >= SECOND_NS || entry->size < 0 ||
        (entry->kind == ENTRY_FOLDER && entry->link) || target.len == 0 || target.len >= PATH_MAX ||
        has_nul(target)) {
        return fail_damaged("an impossible entry", err);
    }
    return true;
}

#define TIMES_OF(entry) \
    ((struct timespec[]){{.tv_nsec = UTIME_OMIT}, {(entry)->mtime_s, (entry)->mtime_ns}})

static bool set_mode_and_time(int fd, const PackEntry *entry, Error *err) {
    /* A file was made with its mode, but writing clears the set-id bits. */
    bool has_mode = entry->kind != ENTRY_FOLDER && !(entry->mode & ~ACCESSPERMS);
    if ((!has_mode && fchmod(fd, (mode_t)entry->mode) != 0) || futimens(fd, TIMES_OF(entry)) != 0) {
        return fail_errno(err, "cannot set a mode or a time");
    }
    return true;
}

static bool add_content_key(Builder *builder, int fd, KeySlot slot, Error *err) {
    struct stat status;
    if (fstat(fd, &status) != 0) {
        return fail_errno(err, "cannot look at a file");
    }
    builder->keys.items[slot.pack] += key_of_content(&status, slot.place);
    builder->latest_change = status.st_ctim;
    return true;
}

/* The ctime of a file with several names is final only at the very end. */
static bool finish_file(Builder *builder, int fd, const PackEntry *entry, KeySlot slot,
                        Error *err) {
    return set_mode_and_time(fd, entry, err) &&
           (entry->link || add_content_key(builder, fd, slot, err));
}

static bool finish_large_file(Builder *builder, Error *err) {
    SCOPED(Fd) fd = fd_steal(&builder->large.fd);
    if (fd >= 0 && builder->large_filled < 0) {
        return fail_damaged("a large file without its pieces", err);
    }
    return fd < 0 || finish_file(builder, fd, &builder->large.entry, builder->large_slot, err);
}

static bool finish_folders(Builder *builder, size_t depth, Error *err) {
    while (builder->depth > depth) {
        Unfinished *folder = &builder->folders[--builder->depth];
        SCOPED(Fd) fd = folder->fd;
        if (!set_mode_and_time(fd, &folder->entry, err)) {
            return false;
        }
    }
    return true;
}

/* Leaves holes for whole blocks of zeros, but for the last, which gives the file its length. */
static bool write_at(int fd, int64_t offset, Slice data, Error *err) {
    while (data.len) {
        size_t len = 0;
        while (len < data.len && (data.len - len <= BLOCK_BYTES ||
                                  !is_all_zeros(slice_head(slice_skip(data, len), BLOCK_BYTES)))) {
            len = min_size(len + BLOCK_BYTES, data.len);
        }
        ssize_t passed = len ? pwrite(fd, data.data, len, offset) : BLOCK_BYTES;
        if (passed < 0) {
            return fail_errno(err, "cannot write a file");
        }
        data = slice_skip(data, (size_t)passed);
        offset += passed;
    }
    return true;
}

static bool make_file(Builder *builder, int folder, const PackEntry *entry, KeySlot slot,
                      Error *err) {
    SCOPED(Fd) fd = openat(folder, entry->name.data, O_WRONLY | O_CREAT | O_EXCL,
                           (mode_t)entry->mode & ACCESSPERMS);
    if (fd < 0 || (entry->kind == ENTRY_LARGE_FILE && ftruncate(fd, entry->size) != 0)) {
        return fail_to_make(entry, err);
    }
    if (entry->kind == ENTRY_FILE) {
        return write_at(fd, 0, entry->data, err) && finish_file(builder, fd, entry, slot, err);
    }
    builder->large = (Unfinished){fd_steal(&fd), *entry};
    builder->large_slot = slot;
    builder->large_filled = -1;
    return true;
}

static bool make_folder(Builder *builder, int folder, const PackEntry *entry, Error *err) {
    const char *name = entry->name.data;
    int fd = mkdirat(folder, name, S_IRWXU) == 0
                 ? openat(folder, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW)
                 : -1;
    if (fd < 0) {
        return fail_to_make(entry, err);
    }
    builder->folders[builder->depth++] = (Unfinished){fd, *entry};
    return true;
}

static bool make_special(int folder, const PackEntry *entry, Error *err) {
    const char *name = entry->name.data;
    int status = entry->kind == ENTRY_SYMLINK ? symlinkat(entry->data.data, folder, name)
                                              : mkfifoat(folder, name, (mode_t)entry->mode);
    if (status != 0 || utimensat(folder, name, TIMES_OF(entry), AT_SYMLINK_NOFOLLOW) != 0) {
        return fail_to_make(entry, err);
    }
    return true;
}

static bool make_entry(Builder *builder, const PackEntry *entry, KeySlot slot, Error *err) {
    int folder = builder->depth ? builder->folders[builder->depth - 1].fd : builder->top;
    if (entry->kind == ENTRY_FOLDER) {
        return make_folder(builder, folder, entry, err);
    }
    const char *number = SLICE_INT(entry->link).data;
    if (entry->kind == ENTRY_HARD_LINK) {
        return linkat(builder->links, number, folder, entry->name.data, 0) == 0 ||
               fail_to_make(entry, err);
    }
    bool is_file = entry->kind == ENTRY_FILE || entry->kind == ENTRY_LARGE_FILE;
    if (is_file ? !make_file(builder, folder, entry, slot, err)
                : !make_special(folder, entry, err)) {
        return false;
    }
    if (!entry->link) {
        return true;
    }
    *ARRAY_PUSH(&builder->arena, &builder->linked) = (Linked){entry->link, is_file, slot};
    return linkat(folder, entry->name.data, builder->links, number, 0) == 0 ||
           fail_to_make(entry, err);
}

static bool add_piece(Builder *builder, const Pack *piece, Error *err) {
    int64_t len = (int64_t)piece->data.len;
    if (builder->large.fd < 0 || piece->offset < max_int(builder->large_filled, 0) ||
        piece->offset > builder->large.entry.size - len) {
        return fail_damaged("a piece that is out of place", err);
    }
    builder->large_filled = piece->offset + len;
    return write_at(builder->large.fd, piece->offset, piece->data, err);
}

bool builder_add(Builder *builder, const Pack *pack, Error *err) {
    size_t number = builder->keys.count;
    uint64_t *key = ARRAY_PUSH(&builder->arena, &builder->keys);
    if (pack->entries.count == 0) {
        return add_piece(builder, pack, err);
    }
    for (size_t i = 0; i < pack->entries.count; i++) {
        const PackEntry *entry = &pack->entries.items[i];
        KeySlot slot = entry->kind == ENTRY_LARGE_FILE ? (KeySlot){number + 1, PLACE_APART}
                                                       : (KeySlot){number, i};
        if (!finish_large_file(builder, err) || !check_entry(builder, entry, err) ||
            !finish_folders(builder, (size_t)entry->depth, err) ||
            !make_entry(builder, entry, slot, err)) {
            return false;
        }
        *key += key_of_entry(entry, i);
    }
    return true;
}

static bool finish_links(Builder *builder, Error *err) {
    EACH (linked, builder->linked) {
        const char *number = SLICE_INT(linked->link).data;
        SCOPED(Fd) fd = openat(builder->links, number, O_PATH | O_NOFOLLOW);
        if (fd < 0 || unlinkat(builder->links, number, 0) != 0) {
            return fail_errno(err, "cannot remove a link");
        }
        if (linked->has_content && !add_content_key(builder, fd, linked->slot, err)) {
            return false;
        }
    }
    return unlinkat(builder->top, LINKS_FOLDER, AT_REMOVEDIR) == 0 ||
           fail_errno(err, "cannot remove a folder");
}

/* Keys hold only if the sandbox starts in a later tick. One pack is read again sooner than that. */
static bool await_tick(const Builder *builder) {
    int patience_ms = builder->keys.count > 1 ? TICK_WAIT_MAX_MS : 0;
    while (!ctime_is_past(builder->latest_change)) {
        if (patience_ms-- == 0) {
            return false;
        }
        usleep(1000);
    }
    return true;
}

bool builder_finish(Builder *builder, Slice *keys, Error *err) {
    if (!finish_large_file(builder, err) || !finish_folders(builder, 0, err) ||
        !finish_links(builder, err)) {
        return false;
    }
    size_t count = await_tick(builder) ? builder->keys.count : 0;
    *keys = (Slice){(const char *)builder->keys.items, count * sizeof(uint64_t)};
    return true;
}
