/*
 * The guest: the first process of a sandbox. It runs commands for the driver and keeps their
 * output. It holds no secret and enforces only the limits that it is given, and it ends only when
 * the driver kills it.
 */
#include "common/io/signals.h"
#include "services/guest/channel.h"
#include "services/guest/network/network.h"

#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

static void on_child(int signal_number, void *guest) {
    commands_reap(guest);
}

typedef struct {
    Limits limits;
    int oom_fd;
    bool wired;
    int ends[WIRE_END_COUNT];
} GuestOptions;

static int serve(void *arg) {
    const GuestOptions *options = arg;
    Guest guest = {0};
    OWNED(Watchdog) watchdog = guest.watchdog =
        watchdog_start(&options->limits, options->oom_fd, commands_note_limit, &guest);
    OWNED(SignalWatch) children = signal_watch(SIGCHLD, on_child, &guest);
    OWNED(Network) network = options->wired ? network_start(&guest, options->ends) : NULL;
    OWNED(Socket) listener = socket_adopt(GUEST_LISTEN_FD);
    channel_serve(&guest, listener);
    return EXIT_SUCCESS;
}

/* It kills with kill(-1), which anywhere else would end all of its user's processes. */
static bool is_in_sandbox(void) {
    SCOPED(Arena) arena = {0};
    return getpid() == 1 ||
           text_equal(file_value("/proc/1/comm", &arena, IGNORE_ERROR), KEEPER_PROGRAM);
}

int main(int argc, char **argv) {
    if (argc > 2 && text_equal(argv[1], GUEST_ENCLOSE_OPTION)) {
        _exit(wiring_enclose(argv + 2));
    }
    int64_t account = 0;
    if (argc == 3 && text_equal(argv[1], GUEST_WIRING_OPTION) &&
        slice_to_int(slice_of(argv[2]), &account)) {
        _exit(wiring_provide(account));
    }
    GuestOptions options = {.oom_fd =
                                fcntl(GUEST_OOM_FD, F_SETFD, FD_CLOEXEC) == 0 ? GUEST_OOM_FD : -1};
    Strings args = {(const char **)argv + 1, (size_t)argc - 1};
    if (!is_in_sandbox() || !limits_from_args(args, &options.limits)) {
        fputs("outboard-guest runs only in a sandbox that outboard-driver starts\n", stderr);
        return EXIT_FAILURE;
    }
    /* Otherwise the heap would shrink and grow again with each packet of a stream. */
    mallopt(M_MMAP_THRESHOLD, MIB);
    mallopt(M_TRIM_THRESHOLD, MIB);
    options.wired = wiring_obtain(options.ends);
    /* If we were dumpable, a command could reach our descriptors through /proc/1/fd. */
    if (prctl(PR_SET_DUMPABLE, 0) != 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 ||
        fcntl(GUEST_LISTEN_FD, F_SETFD, FD_CLOEXEC) != 0 ||
        listen(GUEST_LISTEN_FD, SOMAXCONN) != 0) {
        perror("outboard-guest");
        return EXIT_FAILURE;
    }
    umask(022);
    dprintf(STDOUT_FILENO, GUEST_READY);
    return fiber_run(serve, &options);
}
