/* Files and folders. On a fiber, each call that touches the disk runs on a thread. */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"

#include <sys/stat.h>

/* `SCOPED(Fd) fd = open(...)` is closed at the end of its scope, unless it is -1 or stolen. */
typedef int Fd;
void fd_close(Fd *fd);
DEFINE_SCOPED(Fd, fd_close)
int fd_steal(Fd *fd);

/* Returns a close-on-exec descriptor, or -1. */
int file_open(const char *path, int flags, mode_t mode, Error *err);
/* Appends up to `count` bytes; none at the end of the file. */
bool fd_read(int fd, Buf *into, size_t count, Error *err);
bool fd_write(int fd, Slice bytes, Error *err);
/* Writes the rest of the file `from` to `to`. */
bool fd_copy(int from, int to, Error *err);
/* Takes the lock on a file, for as long as the returned descriptor is open. -1 if it is taken. */
int file_lock(const char *path, Error *err);

/* Appends a whole file, within the buffer's limit. */
bool file_read(const char *path, Buf *into, Error *err);
/* Returns what a file of up to 64 KiB holds, as config_clean leaves it, or NULL. */
const char *file_value(const char *path, Arena *arena, Error *err);
/* Returns the number on a small file's first line, or 0 if there is no such file or number. */
int64_t file_number(const char *path);

typedef enum {
    FILE_SURVIVES_CRASH,      /* The file survives a crash of the process. */
    FILE_SURVIVES_POWER_LOSS, /* This costs two flushes. */
} Durability;

/* Readers see the old content or the new, never a part. */
bool file_replace(const char *path, Slice content, mode_t mode, Durability durability, Error *err);
/* Replaces `to` in that way, with a file that fits in memory. */
bool file_copy(const char *from, const char *to, mode_t mode, Error *err);
/* Flushes `fd`, which is open on `from`, and renames it so that both survive a power loss. */
bool file_publish(int fd, const char *from, const char *to, Error *err);

/* Follows symbolic links. `out` may be NULL. */
bool path_stat(const char *path, struct stat *out);
/* Whether next to no room is left where `path` is, or would be. */
bool disk_is_full(const char *path);
/* The absolute path without links or dots, or NULL. */
const char *path_resolve(const char *path, Arena *arena, Error *err);
/* Whether `path` is `folder` or lies below it. Both must be resolved. */
bool path_within(const char *path, const char *folder);
const char *path_join(Arena *arena, const char *folder, const char *name);
bool path_rename(const char *from, const char *to, Error *err);
/* Removes a file or a whole tree, following no link. What is absent is no error. */
bool path_remove(const char *path, Error *err);

/* Makes a folder with `mode`, and its parents, unless they exist. */
bool folder_make(const char *path, mode_t mode, Error *err);
bool folder_list(const char *path, Arena *arena, Strings *names, Error *err);
/* Makes a new, private folder in $TMPDIR, or else in `parent`. Returns its path, or NULL. */
const char *folder_make_temporary(const char *parent, Arena *arena, Error *err);
