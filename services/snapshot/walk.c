#include "services/snapshot/walk.h"

#include "common/base/map.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#define LISTING_CHUNK_BYTES (32 * KIB)
/* How often to look at a name that keeps turning into something else. */
#define LOOKS_MAX 8
#define SHOWN_PATH_MAX_BYTES 300

typedef struct {
    const char *text;
    unsigned char type; /* The listing gave this. */
} Name;

typedef struct {
    Fd fd;
    uint64_t name_hash;
    uint64_t path_hash;
    int64_t number;
    ARRAY(Name) names;
    size_t next;
    Arena arena;
} Level;

typedef struct {
    Level levels[DEPTH_MAX_LEVELS + 1];
    size_t count;
    int64_t entered;
    int64_t listed;
    int64_t max_entries;
    Map link_by_inode;
    Map links_taken;
    Arena arena;
    char target[PATH_MAX];
} Walk;

static void leave(Walk *walk) {
    Level *level = &walk->levels[--walk->count];
    fd_close(&level->fd);
    arena_free(&level->arena);
}

static void walk_free(Walk *walk) {
    while (walk->count) {
        leave(walk);
    }
    map_free(&walk->link_by_inode);
    map_free(&walk->links_taken);
    arena_free(&walk->arena);
    free(walk);
}
DEFINE_OWNED(Walk, walk_free)

static int compare_names(const void *a, const void *b) {
    return strcmp(((const Name *)a)->text, ((const Name *)b)->text);
}

static bool list(Walk *walk, Level *level, Error *err) {
    static _Alignas(struct dirent64) char chunk[LISTING_CHUNK_BYTES];
    for (ssize_t len; (len = getdents64(level->fd, chunk, sizeof chunk));) {
        if (len < 0) {
            return errno == ENOENT || fail_errno(err, "cannot list it");
        }
        for (const char *at = chunk; at < chunk + len;) {
            const struct dirent64 *item = (const void *)at;
            at += item->d_reclen;
            if (!text_equal(item->d_name, ".") && !text_equal(item->d_name, "..")) {
                *ARRAY_PUSH(&level->arena, &level->names) =
                    (Name){arena_text(&level->arena, slice_of(item->d_name)), item->d_type};
                walk->listed++;
            }
        }
        if (walk->listed > walk->max_entries) {
            return fail(err, ERR_TOO_LARGE, "a snapshot may hold up to %ld files and folders",
                        walk->max_entries);
        }
    }
    return true;
}

/* Takes `fd`. */
static bool enter(Walk *walk, int fd, uint64_t name_hash, uint64_t path_hash, Error *err) {
    Level *level = &walk->levels[walk->count++];
    *level = (Level){fd, name_hash, path_hash, ++walk->entered};
    bool listed = list(walk, level, err);
    if (level->names.count) {
        qsort(level->names.items, level->names.count, sizeof(Name), compare_names);
    }
    return listed;
}

/* What is read must be what was described, so a description comes from the open file. */
static bool open_and_stat(int folder, const char *name, Found *found) {
    found->fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    return found->fd >= 0 && fstat(found->fd, &found->status) == 0;
}

/* Sets errno. */
static bool look_once(Walk *walk, int folder, Name name, Found *found) {
    struct stat *status = &found->status;
    if (name.type != DT_DIR) {
        if (fstatat(folder, name.text, status, AT_SYMLINK_NOFOLLOW) != 0) {
            return false;
        }
        if (S_ISLNK(status->st_mode)) {
            ssize_t len = readlinkat(folder, name.text, walk->target, sizeof walk->target);
            found->entry.data = (Slice){walk->target, len < 0 ? 0 : (size_t)len};
            return len >= 0;
        }
        bool is_plain = status->st_size <= SMALL_FILE_MAX_BYTES && status->st_nlink == 1;
        if (S_ISREG(status->st_mode) ? is_plain : !S_ISDIR(status->st_mode)) {
            return true;
        }
    }
    return open_and_stat(folder, name.text, found);
}

/* Leaves the mode 0 if it is gone. */
static bool look(Walk *walk, int folder, Name name, Found *found, Error *err) {
    for (int i = 0; i < LOOKS_MAX; i++) {
        if (look_once(walk, folder, name, found)) {
            return true;
        }
        found->status.st_mode = 0;
        if (errno == ENOENT) {
            return true;
        }
        if (errno != ELOOP && errno != ENXIO && errno != EINVAL) {
            return fail_errno(err, "cannot open it");
        }
        name.type = DT_UNKNOWN;
    }
    return true;
}

/* Returns 0 for what is not kept. */
static EntryKind kind_of(const struct stat *status) {
    switch (status->st_mode & S_IFMT) {
    case S_IFDIR:
        return ENTRY_FOLDER;
    case S_IFREG:
        return status->st_size > SMALL_FILE_MAX_BYTES ? ENTRY_LARGE_FILE : ENTRY_FILE;
    case S_IFLNK:
        return ENTRY_SYMLINK;
    case S_IFIFO:
        return ENTRY_FIFO;
    default:
        return 0;
    }
}

static void describe(Found *found) {
    PackEntry *entry = &found->entry;
    entry->kind = kind_of(&found->status);
    /* The driver has to move the topmost, which takes the right to write to them. */
    entry->mode = (found->status.st_mode & ALLPERMS) | (entry->depth ? 0 : S_IRWXU);
    entry->mtime_s = found->status.st_mtim.tv_sec;
    entry->mtime_ns = found->status.st_mtim.tv_nsec;
    entry->size = entry->kind == ENTRY_LARGE_FILE ? found->status.st_size : 0;
}

bool found_open(Found *file, Error *err) {
    bool opened = open_and_stat(file->folder, file->entry.name.data, file);
    if (!opened && errno != ENOENT && errno != ELOOP && errno != ENXIO) {
        return fail_errno(err, "cannot open %s", file->entry.name.data);
    }
    if (!opened || !S_ISREG(file->status.st_mode)) {
        file->status.st_mode = 0;
    }
    describe(file);
    return true;
}

/* A link's number comes from its first path, so it stays as other files come and go. */
static void note_link(Walk *walk, Found *found, uint64_t path_hash) {
    const struct stat *status = &found->status;
    PackEntry *entry = &found->entry;
    /* With the ctime, as an inode that is freed during the walk may come back as another file. */
    char inode[64];
    snprintf(inode, sizeof inode, "%lx %lx %lx", status->st_dev, status->st_ino,
             key_of_content(status, PLACE_APART));
    int64_t *link = map_get(&walk->link_by_inode, inode);
    if (link) {
        *entry = (PackEntry){ENTRY_HARD_LINK, entry->depth, entry->name, .link = *link};
        return;
    }
    link = arena_alloc(&walk->arena, sizeof *link);
    do {
        *link = (int64_t)(path_hash++ >> 1);
    } while (*link == 0 || map_get(&walk->links_taken, SLICE_INT(*link).data));
    map_put(&walk->links_taken, SLICE_INT(*link).data, link);
    map_put(&walk->link_by_inode, inode, link);
    entry->link = *link;
}

static void found_close(Found *found) {
    fd_close(&found->fd);
}
DEFINE_SCOPED(Found, found_close)

static bool step(Walk *walk, WalkVisitor *visit, void *arg, Error *err) {
    Level *level = &walk->levels[walk->count - 1];
    Name name = level->names.items[level->next++];
    SCOPED(Found) found = {{.depth = (int64_t)walk->count - 1, .name = slice_of(name.text)},
                           -1,
                           .folder = level->fd,
                           level->number};
    if (!look(walk, level->fd, name, &found, err)) {
        return false;
    }
    PackEntry *entry = &found.entry;
    describe(&found);
    if (!entry->kind) {
        return true;
    }
    if (entry->depth >= DEPTH_MAX_LEVELS) {
        return fail(err, ERR_TOO_LARGE, "a snapshot may be up to %d folders deep",
                    DEPTH_MAX_LEVELS);
    }
    uint64_t own_hash = hash_bytes(entry->name);
    uint64_t path_hash = hash_join(level->path_hash, own_hash);
    found.name_hash = hash_join(level->name_hash, own_hash);
    if (entry->kind == ENTRY_FOLDER) {
        return enter(walk, fd_steal(&found.fd), own_hash, path_hash, err) &&
               visit(arg, &found, err);
    }
    if (found.status.st_nlink > 1) {
        note_link(walk, &found, path_hash);
    }
    return visit(arg, &found, err);
}

static bool say_where(const Walk *walk, Error *err) {
    SCOPED(Buf) path = {0};
    for (size_t i = 0; i < walk->count && walk->levels[i].next; i++) {
        const Level *level = &walk->levels[i];
        buf_printf(&path, "%s%s", i ? "/" : "", level->names.items[level->next - 1].text);
    }
    return error_wrap(err, "at %.*s%s",
                      SLICE_ARG(slice_head(buf_slice(&path), SHOWN_PATH_MAX_BYTES)),
                      path.len > SHOWN_PATH_MAX_BYTES ? "..." : "");
}

bool walk_tree(int top, int64_t max_entries, WalkVisitor *visit, void *arg, Error *err) {
    OWNED(Walk) walk = NEW(Walk);
    walk->max_entries = max_entries;
    if (!enter(walk, dup(top), 0, 0, err)) {
        return false;
    }
    while (walk->count) {
        const Level *level = &walk->levels[walk->count - 1];
        if (level->next == level->names.count) {
            leave(walk);
        } else if (!step(walk, visit, arg, err)) {
            return say_where(walk, err);
        }
    }
    return true;
}
