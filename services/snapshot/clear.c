/* Folders are moved to the top before they are emptied, so no depth takes memory or descriptors. */
#include "common/base/slice.h"
#include "services/snapshot/tasks.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

DEFINE_OWNED(DIR, closedir)

typedef struct {
    int top;
    int64_t last_name;
} Clearing;

/* For a folder that is not empty. Sets errno. */
typedef bool FolderAction(Clearing *clearing, int parent, const char *name);

/* Removes all else in a folder, and says in `*had_any` whether there was anything. Sets errno. */
static bool go_through(Clearing *clearing, int parent, const char *name, FolderAction *act,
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
                                 (errno != ENOTEMPTY || !act(clearing, fd, inner))))) {
            return false;
        }
    }
    return folder != NULL;
}

static bool lift(Clearing *clearing, int parent, const char *name) {
    while (renameat(parent, name, clearing->top, SLICE_INT(++clearing->last_name).data) != 0) {
        if (errno != ENOTEMPTY && errno != EEXIST && errno != ENOTDIR) {
            return false;
        }
    }
    return true;
}

static bool empty(Clearing *clearing, int parent, const char *name) {
    return go_through(clearing, parent, name, lift, &(bool){false});
}

bool task_clear(int files, Error *err) {
    Clearing clearing = {files};
    for (bool had_any = true; had_any;) {
        had_any = false;
        if (!go_through(&clearing, files, ".", empty, &had_any)) {
            return fail_errno(err, "cannot remove a sandbox's files");
        }
    }
    return true;
}
