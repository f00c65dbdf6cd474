#include "services/snapshot/tasks.h"

#include "common/io/file.h"
#include "common/wire/compress.h"
#include "services/snapshot/builder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

bool channel_send(const Note *note, Error *err) {
    SCOPED(Buf) bytes = {0};
    note_encode(&bytes, note);
    return fd_write(HELPER_CHANNEL_FD, buf_slice(&bytes), err);
}

static bool receive(char *into, size_t count, Error *err) {
    while (count) {
        ssize_t got = recv(HELPER_CHANNEL_FD, into, count, MSG_WAITALL);
        if (got <= 0) {
            return fail(err, ERR_CLOSED, "the driver has gone");
        }
        into += got;
        count -= (size_t)got;
    }
    return true;
}

const Note *channel_receive(Arena *arena, Error *err) {
    NoteLength length = 0;
    if (!receive((char *)&length, sizeof length, err)) {
        return NULL;
    }
    OWNED(char) bytes = mem_resize(NULL, length);
    return receive(bytes, length, err) ? wire_decode(arena, &WIRE_NOTE, (Slice){bytes, length}, err)
                                       : NULL;
}

/* The driver has held what the manifest says against the limits, so a pack may hold no more. */
static bool unpack(Builder *builder, const Note *note, Buf *plain, Arena *arena, Error *err) {
    buf_clear(plain);
    Pack *pack = expand_frame(plain, note->bytes, (size_t)note->content.bytes, err)
                     ? wire_decode(arena, &WIRE_PACK, buf_slice(plain), err)
                     : NULL;
    if (!pack || !pack_put_times(pack, note->content.times, arena, err)) {
        return fail(err, ERR_SNAPSHOT_DAMAGED, "a pack: %s", err->message);
    }
    if ((int64_t)pack->entries.count != note->content.entries) {
        return fail(err, ERR_SNAPSHOT_DAMAGED, "a pack is not what its manifest says");
    }
    return builder_add(builder, pack, err);
}

bool task_restore(int files, Error *err) {
    OWNED(Builder) builder = builder_new(files, err);
    SCOPED(Buf) plain = {0};
    while (builder) {
        SCOPED(Arena) arena = {0};
        const Note *note = channel_receive(&arena, err);
        if (note && note->kind == NOTE_DONE) {
            Note keys = {NOTE_KEYS};
            return builder_finish(builder, &keys.bytes, err) && channel_send(&keys, err);
        }
        if (!note || !unpack(builder, note, &plain, &arena, err)) {
            break;
        }
    }
    return false;
}

/* Folders are moved to the top before they are emptied, so no depth takes memory or descriptors. */

DEFINE_OWNED(DIR, closedir)

typedef struct {
    int top;
    int64_t last_name;
} Emptying;

/* For a folder that is not empty. Sets errno. */
typedef bool FolderAction(Emptying *emptying, int parent, const char *name);

/* Removes all else in a folder, and says in `*had_any` whether there was anything. Sets errno. */
static bool go_through(Emptying *emptying, int parent, const char *name, FolderAction *act,
                       bool *had_any) {
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    OWNED(DIR) folder = fd < 0 ? NULL : fdopendir(fd);
    for (const struct dirent *item; folder && (item = readdir(folder));) {
        const char *inner = item->d_name;
        if (text_equal(inner, ".") || text_equal(inner, "..")) {
            continue;
        }
        *had_any = true;
        if (unlinkat(fd, inner, 0) != 0 && errno != ENOENT &&
            (errno != EISDIR || (unlinkat(fd, inner, AT_REMOVEDIR) != 0 &&
                                 (errno != ENOTEMPTY || !act(emptying, fd, inner))))) {
            return false;
        }
    }
    return folder != NULL;
}

static bool lift(Emptying *emptying, int parent, const char *name) {
    while (renameat(parent, name, emptying->top, SLICE_INT(++emptying->last_name).data) != 0) {
        if (errno != ENOTEMPTY && errno != EEXIST && errno != ENOTDIR) {
            return false;
        }
    }
    return true;
}

static bool empty(Emptying *emptying, int parent, const char *name) {
    return go_through(emptying, parent, name, lift, &(bool){false});
}

bool task_clear(int files, Error *err) {
    Emptying emptying = {files};
    for (bool had_any = true; had_any;) {
        had_any = false;
        if (!go_through(&emptying, files, ".", empty, &had_any)) {
            return fail_errno(err, "cannot remove a sandbox's files");
        }
    }
    return true;
}
