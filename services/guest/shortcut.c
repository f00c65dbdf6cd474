#include "services/guest/shortcut.h"

#include "common/io/file.h"
#include "proto/messages/sandbox_jobs.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <unistd.h>

/* More would hold up the guest's loop, and escape the watch on the disk. */
#define OVERWRITTEN_MAX_BYTES (256 * KIB)

/* No link may lead out of the workspace, since /proc would show the guest its own memory. */
static int open_regular(const char *path, int access) {
    Slice relative = slice_of(path);
    slice_take_prefix(&relative, S(WORKSPACE_PATH "/"));
    struct open_how how = {.flags = (unsigned)(access | O_NONBLOCK | O_NOCTTY | O_CLOEXEC),
                           .resolve = RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS};
    SCOPED(Fd) workspace = open(WORKSPACE_PATH, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct stat status;
    /* Merely opening a FIFO would wake whoever waits at its other end. */
    if (fstatat(workspace, relative.data, &status, 0) != 0 || !S_ISREG(status.st_mode)) {
        return -1;
    }
    return (int)syscall(SYS_openat2, workspace, relative.data, &how, sizeof how);
}

static bool print_start(const char *path, Truncator *out) {
    SCOPED(Fd) file = open_regular(path, O_RDONLY);
    SCOPED(Buf) start = {0};
    ssize_t count = pread(file, buf_reserve(&start, out->half_bytes), out->half_bytes, 0);
    if (count < 0) {
        return false;
    }
    truncator_add(out, (Slice){start.data, (size_t)count});
    return true;
}

/* The room is taken first, so that a full disk does not cost the file what it holds. */
static bool overwrite(const char *path, int input) {
    off_t bytes = lseek(input, 0, SEEK_END);
    if (bytes <= 0 || bytes > OVERWRITTEN_MAX_BYTES) {
        return false;
    }
    SCOPED(Fd) file = open_regular(path, O_WRONLY);
    return fallocate(file, FALLOC_FL_KEEP_SIZE, 0, bytes) == 0 &&
           sendfile(file, input, &(off_t){0}, (size_t)bytes) == bytes &&
           ftruncate(file, bytes) == 0;
}

bool shortcut_take(const CommandSpec *spec, int input, Truncator *out) {
    if (*spec->prints) {
        return print_start(spec->prints, out);
    }
    return *spec->overwrites && overwrite(spec->overwrites, input);
}
