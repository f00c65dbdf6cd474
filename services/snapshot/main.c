/*
 * The snapshot helper: the one program that walks a sandbox's files from outside. A driver starts
 * it where it sees nothing else, and trusts nothing that it says. See proto/messages/snapshot.h.
 */
#include "common/io/file.h"
#include "services/snapshot/tasks.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

static const struct {
    const char *name;
    bool (*run)(int files, Error *err);
} TASKS[] = {{"save", task_save}, {"restore", task_restore}, {"clear", task_clear}};

static bool run(const char *task, Error *err) {
    SCOPED(Fd) files = file_open(HELPER_FILES_PATH, O_RDONLY | O_DIRECTORY, 0, err);
    if (files < 0) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(TASKS); i++) {
        if (text_equal(task, TASKS[i].name)) {
            return TASKS[i].run(files, err);
        }
    }
    return fail(err, ERR_INVALID, "there is no task \"%s\"", task);
}

/* One is held for each level of folders, and for each file of a pack. */
static void raise_descriptor_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

int main(int argc, char **argv) {
    if (getpid() != 1 || argc != 2) {
        fputs("outboard-snapshot runs only in the confinement that outboard-driver gives it\n",
              stderr);
        return EXIT_FAILURE;
    }
    umask(0);
    signal(SIGIO, SIG_IGN); /* See is_being_written. */
    raise_descriptor_limit();
    Error err;
    Note last = {NOTE_DONE};
    if (!run(argv[1], &err)) {
        last = (Note){NOTE_FAILED, .code = err.code, .message = err.message,
                      .transient = err.transient};
    }
    return channel_send(&last, IGNORE_ERROR) ? EXIT_SUCCESS : EXIT_FAILURE;
}
