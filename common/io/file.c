#include "common/io/file.h"

#include "common/base/config.h"
#include "common/io/offload.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define READ_CHUNK_BYTES (16 * KIB)
#define FULL_BELOW_BYTES MIB
#define WALK_DESCRIPTORS 16

/* The arguments of one operation, on their way to a thread. */
typedef struct {
    const char *path;
    const char *target;
    int fd;
    int flags;
    mode_t mode;
    Durability durability;
    Slice bytes;
    size_t count;
    Arena *arena;
    void *out;
} FileOperation;

void fd_close(Fd *fd) {
    if (*fd >= 0) {
        close(fd_steal(fd));
    }
}

int fd_steal(Fd *fd) {
    int stolen = *fd;
    *fd = -1;
    return stolen;
}

static bool do_open(void *arg, Error *err) {
    FileOperation *op = arg;
    op->fd = open(op->path, op->flags | O_CLOEXEC, op->mode);
    return op->fd >= 0 || fail_errno(err, "cannot open %s", op->path);
}

int file_open(const char *path, int flags, mode_t mode, Error *err) {
    FileOperation op = {.path = path, .flags = flags, .mode = mode};
    return offload(do_open, &op, err) ? op.fd : -1;
}

static bool do_read(void *arg, Error *err) {
    FileOperation *op = arg;
    OWNED(char) chunk = mem_resize(NULL, op->count);
    ssize_t count = TEMP_FAILURE_RETRY(read(op->fd, chunk, op->count));
    if (count < 0) {
        return fail_errno(err, "cannot read");
    }
    Buf *into = op->out;
    buf_add(into, (Slice){chunk, (size_t)count});
    return !into->overflowed || fail(err, ERR_TOO_LARGE, "the file is too large");
}

bool fd_read(int fd, Buf *into, size_t count, Error *err) {
    return offload(do_read, &(FileOperation){.fd = fd, .out = into, .count = count}, err);
}

static bool do_write(void *arg, Error *err) {
    FileOperation *op = arg;
    while (op->bytes.len) {
        ssize_t count = TEMP_FAILURE_RETRY(write(op->fd, op->bytes.data, op->bytes.len));
        if (count < 0) {
            return fail_errno(err, "cannot write");
        }
        op->bytes = slice_skip(op->bytes, (size_t)count);
    }
    return true;
}

bool fd_write(int fd, Slice bytes, Error *err) {
    return offload(do_write, &(FileOperation){.fd = fd, .bytes = bytes}, err);
}

static bool do_copy(void *arg, Error *err) {
    const int *fds = arg;
    for (ssize_t count = 1; count;) {
        count = TEMP_FAILURE_RETRY(sendfile(fds[1], fds[0], NULL, GIB));
        if (count < 0) {
            return fail_errno(err, "cannot copy a file");
        }
    }
    return true;
}

bool fd_copy(int from, int to, Error *err) {
    return offload(do_copy, (int[]){from, to}, err);
}

int file_lock(const char *path, Error *err) {
    SCOPED(Fd) fd = file_open(path, O_RDWR | O_CREAT, 0600, err);
    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) != 0) {
        fail(err, ERR_UNAVAILABLE, "another process holds %s", path);
        return -1;
    }
    return fd_steal(&fd);
}

static bool do_read_file(void *arg, Error *err) {
    FileOperation *op = arg;
    Buf *into = op->out;
    SCOPED(Fd) fd = file_open(op->path, O_RDONLY, 0, err);
    if (fd < 0) {
        return false;
    }
    for (size_t before = SIZE_MAX; into->len != before;) {
        before = into->len;
        if (!fd_read(fd, into, READ_CHUNK_BYTES, err)) {
            return error_wrap(err, "%s", op->path);
        }
    }
    return true;
}

bool file_read(const char *path, Buf *into, Error *err) {
    return offload(do_read_file, &(FileOperation){.path = path, .out = into}, err);
}

const char *file_value(const char *path, Arena *arena, Error *err) {
    SCOPED(Buf) content = {.limit = 64 * KIB};
    return file_read(path, &content, err) ? arena_text(arena, config_clean(buf_slice(&content)))
                                          : NULL;
}

int64_t file_number(const char *path) {
    SCOPED(Arena) arena = {0};
    int64_t number = 0;
    return slice_to_int(slice_first_line(slice_of(file_value(path, &arena, IGNORE_ERROR))), &number)
               ? number
               : 0;
}

static bool do_publish(void *arg, Error *err) {
    FileOperation *op = arg;
    if (fsync(op->fd) != 0 || rename(op->path, op->target) != 0) {
        return fail_errno(err, "cannot save %s", op->target);
    }
    OWNED(char) copy = mem_strdup(op->target);
    SCOPED(Fd) parent = open(dirname(copy), O_RDONLY | O_CLOEXEC);
    if (parent < 0 || fsync(parent) != 0) {
        return fail_errno(err, "cannot save %s", op->target);
    }
    return true;
}

bool file_publish(int fd, const char *from, const char *to, Error *err) {
    return offload(do_publish, &(FileOperation){.fd = fd, .path = from, .target = to}, err);
}

static bool do_replace(void *arg, Error *err) {
    FileOperation *op = arg;
    SCOPED(Buf) draft = {0};
    buf_printf(&draft, "%s.XXXXXX", op->path);
    SCOPED(Fd) fd = mkostemp(draft.data, O_CLOEXEC);
    if (fd < 0 || fchmod(fd, op->mode) != 0) {
        return fail_errno(err, "cannot write %s", op->path);
    }
    bool saved = fd_write(fd, op->bytes, err) || error_wrap(err, "%s", op->path);
    if (saved && op->durability == FILE_SURVIVES_POWER_LOSS) {
        saved = file_publish(fd, draft.data, op->path, err);
    } else if (saved) {
        saved = rename(draft.data, op->path) == 0 || fail_errno(err, "cannot save %s", op->path);
    }
    if (!saved) {
        unlink(draft.data);
    }
    return saved;
}

bool file_replace(const char *path, Slice content, mode_t mode, Durability durability, Error *err) {
    FileOperation op = {.path = path, .bytes = content, .mode = mode, .durability = durability};
    return offload(do_replace, &op, err);
}

bool file_copy(const char *from, const char *to, mode_t mode, Error *err) {
    SCOPED(Buf) content = {0};
    return file_read(from, &content, err) &&
           file_replace(to, buf_slice(&content), mode, FILE_SURVIVES_CRASH, err);
}

static bool do_stat(void *arg, Error *err) {
    FileOperation *op = arg;
    return stat(op->path, op->out) == 0;
}

bool path_stat(const char *path, struct stat *out) {
    struct stat unused;
    return offload(do_stat, &(FileOperation){.path = path, .out = out ? out : &unused},
                   IGNORE_ERROR);
}

static bool do_measure(void *arg, Error *err) {
    FileOperation *op = arg;
    OWNED(char) copy = mem_strdup(op->path);
    return statvfs(op->path, op->out) == 0 || statvfs(dirname(copy), op->out) == 0;
}

bool disk_is_full(const char *path) {
    struct statvfs disk = {0};
    return offload(do_measure, &(FileOperation){.path = path, .out = &disk}, IGNORE_ERROR) &&
           ((disk.f_blocks && disk.f_bavail * disk.f_frsize < FULL_BELOW_BYTES) ||
            (disk.f_files && disk.f_favail == 0));
}

static bool do_resolve(void *arg, Error *err) {
    FileOperation *op = arg;
    op->out = realpath(op->path, NULL);
    return op->out || fail_errno(err, "%s", op->path);
}

const char *path_resolve(const char *path, Arena *arena, Error *err) {
    FileOperation op = {.path = path};
    OWNED(char) resolved = offload(do_resolve, &op, err) ? op.out : NULL;
    return resolved ? arena_text(arena, slice_of(resolved)) : NULL;
}

bool path_within(const char *path, const char *folder) {
    Slice rest = slice_of(path);
    Slice prefix = slice_of(folder);
    slice_take_suffix(&prefix, S("/"));
    return slice_take_prefix(&rest, prefix) && (rest.len == 0 || rest.data[0] == '/');
}

const char *path_join(Arena *arena, const char *folder, const char *name) {
    return arena_printf(arena, "%s/%s", folder, name);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    return remove(path);
}

static bool do_remove(void *arg, Error *err) {
    FileOperation *op = arg;
    if (nftw(op->path, remove_entry, WALK_DESCRIPTORS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) != 0 &&
        errno != ENOENT) {
        return fail_errno(err, "cannot remove %s", op->path);
    }
    return true;
}

bool path_remove(const char *path, Error *err) {
    return offload(do_remove, &(FileOperation){.path = path}, err);
}

static bool do_make_folder(void *arg, Error *err) {
    FileOperation *op = arg;
    OWNED(char) path = mem_strdup(op->path);
    int status = mkdir(path, op->mode);
    if (status != 0 && errno == ENOENT) {
        for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
            *slash = '\0';
            mkdir(path, 0755); /* A failure that matters shows below. */
            *slash = '/';
        }
        status = mkdir(path, op->mode);
    }
    if (status == 0) {
        chmod(path, op->mode); /* This overrides the umask. */
        return true;
    }
    return errno == EEXIST || fail_errno(err, "cannot make the folder %s", path);
}

bool folder_make(const char *path, mode_t mode, Error *err) {
    return offload(do_make_folder, &(FileOperation){.path = path, .mode = mode}, err);
}

static bool do_list(void *arg, Error *err) {
    FileOperation *op = arg;
    DIR *folder = opendir(op->path);
    if (!folder) {
        return fail_errno(err, "cannot list %s", op->path);
    }
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, "..")) {
            strings_add(op->arena, op->out, arena_text(op->arena, slice_of(entry->d_name)));
        }
    }
    closedir(folder);
    return true;
}

bool folder_list(const char *path, Arena *arena, Strings *names, Error *err) {
    return offload(do_list, &(FileOperation){.path = path, .arena = arena, .out = names}, err);
}

static bool rename_blocking(void *arg, Error *err) {
    const char **paths = arg;
    return rename(paths[0], paths[1]) == 0 || fail_errno(err, "cannot rename %s", paths[0]);
}

bool path_rename(const char *from, const char *to, Error *err) {
    return offload(rename_blocking, (const char *[]){from, to}, err);
}

const char *folder_make_temporary(const char *parent, Arena *arena, Error *err) {
    parent = text_empty(getenv("TMPDIR")) ? parent : getenv("TMPDIR");
    char *folder = (char *)path_join(arena, parent, "outboard-XXXXXX");
    if (!mkdtemp(folder)) {
        fail_errno(err, "cannot make a folder in %s", parent);
        return NULL;
    }
    return folder;
}
