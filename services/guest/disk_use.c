#include "services/guest/disk_use.h"

#include "common/base/map.h"
#include "common/io/file.h"
#include "proto/messages/sandbox_jobs.h"
#include "services/guest/process_tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* So that empty files cannot use up the host's inodes, and a walk's length follows the limit. */
#define ENTRY_MIN_BYTES (4 * KIB)
#define BLOCK_BYTES 512
#define LISTING_CHUNK_BYTES (4 * KIB)
#define TURN_MS 4
/* Deeper folders are not kept open, and are found again by "..". */
#define OPEN_LEVELS 32
#define DEPTH_MAX_LEVELS 100000
#define CHECK_INTO (S_IRUSR | S_IXUSR)

typedef struct {
    Fd fd;
    uint64_t inode;
    off_t next; /* Its listing goes on here. */
    mode_t mode;
} FolderLevel;

typedef struct {
    ARRAY(FolderLevel) levels;
    dev_t device;
    int64_t bytes;
    Map deleted; /* The key is the inode. */
    Deadline turn;
    Arena arena;
} DiskWalk;

static void yield_if_due(DiskWalk *walk) {
    if (!deadline_left_ms(walk->turn)) {
        fiber_sleep(1, IGNORE_ERROR);
        walk->turn = deadline_in(TURN_MS);
    }
}

static bool look(int folder, const char *name, struct statx *status) {
    return statx(folder, name, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH, STATX_BASIC_STATS, status) == 0;
}

/* A locked folder is opened for as long as it takes, or anything could be hidden there. */
static bool enter(DiskWalk *walk, int parent, const char *name, const struct statx *status) {
    mode_t mode = status->stx_mode & ALLPERMS;
    if ((mode & CHECK_INTO) != CHECK_INTO &&
        fchmodat(parent, name, mode | CHECK_INTO, AT_SYMLINK_NOFOLLOW) != 0) {
        return false;
    }
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0) {
        return false;
    }
    if (walk->levels.count > OPEN_LEVELS) {
        fd_close(&walk->levels.items[walk->levels.count - 1].fd);
    }
    *ARRAY_PUSH(&walk->arena, &walk->levels) = (FolderLevel){fd, status->stx_ino, 0, mode};
    return true;
}

static void leave(DiskWalk *walk) {
    FolderLevel *level = &walk->levels.items[--walk->levels.count];
    struct statx status;
    if (walk->levels.count && level[-1].fd < 0) {
        SCOPED(Fd) parent = openat(level->fd, "..", O_RDONLY | O_CLOEXEC);
        if (look(parent, "", &status) && status.stx_ino == level[-1].inode) {
            level[-1].fd = fd_steal(&parent);
        }
    }
    if ((level->mode & CHECK_INTO) != CHECK_INTO && look(level->fd, "", &status) &&
        (status.stx_mode & ALLPERMS) == (level->mode | CHECK_INTO)) {
        fchmod(level->fd, level->mode);
    }
    fd_close(&level->fd);
}

static dev_t device_of(const struct statx *status) {
    return makedev(status->stx_dev_major, status->stx_dev_minor);
}

/* Returns true if it went into a folder. */
static bool count_entry(DiskWalk *walk, int folder, const char *name) {
    struct statx status;
    if (text_equal(name, ".") || text_equal(name, "..") || !look(folder, name, &status) ||
        (status.stx_attributes & STATX_ATTR_MOUNT_ROOT)) {
        return false;
    }
    bool is_folder = S_ISDIR(status.stx_mode);
    int64_t names = is_folder ? 1 : max_int(status.stx_nlink, 1);
    walk->bytes += max_int((int64_t)status.stx_blocks * BLOCK_BYTES / names, ENTRY_MIN_BYTES);
    return is_folder && device_of(&status) == walk->device &&
           walk->levels.count < DEPTH_MAX_LEVELS && enter(walk, folder, name, &status);
}

static void step(DiskWalk *walk) {
    _Alignas(struct dirent64) char chunk[LISTING_CHUNK_BYTES];
    FolderLevel *level = &walk->levels.items[walk->levels.count - 1];
    ssize_t len = lseek(level->fd, level->next, SEEK_SET) < 0
                      ? 0
                      : getdents64(level->fd, chunk, sizeof chunk);
    if (len <= 0) {
        leave(walk);
    }
    for (ssize_t at = 0; at < len;) {
        const struct dirent64 *entry = (const void *)(chunk + at);
        at += entry->d_reclen;
        level->next = entry->d_off;
        yield_if_due(walk);
        if (count_entry(walk, level->fd, entry->d_name)) {
            return;
        }
    }
}

static void count_tree(DiskWalk *walk, const char *top) {
    struct statvfs mount;
    struct statx status;
    if (statvfs(top, &mount) == 0 && !(mount.f_flag & ST_RDONLY) && look(AT_FDCWD, top, &status)) {
        walk->device = device_of(&status);
        enter(walk, AT_FDCWD, top, &status);
    }
    while (walk->levels.count) {
        step(walk);
    }
}

static void count_deleted(void *arg, pid_t pid, int64_t tree) {
    DiskWalk *walk = arg;
    char text[64];
    struct stat shm = {0};
    stat("/dev/shm", &shm);
    snprintf(text, sizeof text, "/proc/%d/fd", pid);
    DIR *descriptors = opendir(text);
    for (const struct dirent *entry; descriptors && (entry = readdir(descriptors));) {
        struct stat file;
        yield_if_due(walk);
        if (fstatat(dirfd(descriptors), entry->d_name, &file, 0) != 0 || file.st_nlink ||
            !S_ISREG(file.st_mode) || file.st_dev == shm.st_dev) {
            continue;
        }
        snprintf(text, sizeof text, "%lx %lx", file.st_dev, file.st_ino);
        if (!map_get(&walk->deleted, text)) {
            map_put(&walk->deleted, text, walk);
            walk->bytes += file.st_blocks * BLOCK_BYTES;
        }
    }
    if (descriptors) {
        closedir(descriptors);
    }
}

int64_t disk_use_measure(void) {
    DiskWalk walk = {.turn = deadline_in(TURN_MS)};
    const char *unpacked = getenv("ROOTFS"); /* An image that is being made lies there. */
    EACH (top, STRINGS(WORKSPACE_PATH, HOME_PATH, "/tmp", unpacked ? unpacked : "/")) {
        count_tree(&walk, *top);
    }
    trees_visit(count_deleted, &walk);
    map_free(&walk.deleted);
    arena_free(&walk.arena);
    return walk.bytes;
}

int64_t disk_use_of_host(void) {
    struct statvfs disk = {0};
    statvfs("/tmp", &disk);
    return (int64_t)((disk.f_blocks - disk.f_bfree) * disk.f_frsize) +
           (int64_t)(disk.f_files - disk.f_ffree) * ENTRY_MIN_BYTES;
}
