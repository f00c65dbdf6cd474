/*
 * The keeper: the first process of a sandbox's pod. It does there what the local provider does on a
 * driver's host, as proto/messages/keeper.h describes. It alone is in the pod's network, and it
 * only passes on what comes out of the sandbox.
 *
 * Without arguments it copies our programs into the pod's volume, for an image that has none.
 */
#include "common/crypto/encoding.h"
#include "common/io/file.h"
#include "common/io/net.h"
#include "common/io/signals.h"
#include "proto/messages/keeper.h"
#include "proto/session/sandbox_state.h"
#include "services/driver/providers/local/certificates.h"
#include "services/driver/providers/local/launch.h"
#include "services/driver/providers/local/portable.h"
#include "services/driver/providers/local/seccomp.h"
#include "services/driver/snapshots/helper.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define SANDBOX_FOLDER KEEPER_FOLDER "/sandbox"
#define TRIAL_FOLDER KEEPER_FOLDER "/trial"
#define HANDSHAKE_MS (5 * SECOND_MS)
#define CONNECTIONS_MAX 64
#define STOP_MS (30 * SECOND_MS)
#define PARTING_MS SECOND_MS

typedef struct {
    Settings settings;
    int64_t orphan_ms;
    Jail jail;
    ResourceLimiter limiter;
    Snapshots snapshots;
    Digest key;
    bool claimed;
    Lock changing;  /* The sandbox is being started or stopped. */
    size_t drivers; /* So many connections have shown the key. */
    Cond driver_left;
    Socket *listener;
    FiberGroup fibers;
} Keeper;

typedef struct {
    Keeper *keeper;
    Socket *socket;
    bool may_claim; /* It has shown the first key. */
    Socket *peer;   /* It leads to this guest or helper. */
} Connection;

static bool stop_sandbox(Error *err) {
    Deadline deadline = deadline_in(STOP_MS);
    for (;;) {
        kill(-1, SIGKILL);
        pid_t ended = 0;
        while ((ended = waitpid(-1, NULL, WNOHANG)) > 0) {
        }
        if (ended < 0) {
            return true;
        }
        if (!deadline_left_ms(deadline) || !fiber_sleep(1, err)) {
            return fail(err, ERR_TIMEOUT, "the sandbox's processes do not end");
        }
    }
}

static bool start_sandbox(Keeper *keeper, const char *folder, const char *mode, Error *err) {
    Process *bwrap =
        launch_guest(&keeper->jail, &keeper->limiter, (JailSpec){folder, folder, mode}, err);
    if (bwrap) {
        process_abandon(bwrap);
    }
    return bwrap != NULL;
}

static bool claim(Connection *connection, Slice key, Error *err) {
    Keeper *keeper = connection->keeper;
    if (keeper->claimed || key.len != sizeof keeper->key ||
        slice_equal(key, digest_slice(&keeper->key))) {
        return fail(err, ERR_INVALID, "a pod is claimed once, first of all, and with a new key");
    }
    memcpy(&keeper->key, key.data, key.len);
    keeper->claimed = true;
    connection->may_claim = false;
    return true;
}

static bool take_trust(const Keeper *keeper, const KeeperRequest *request, Error *err) {
    SCOPED(Buf) system = {0};
    SCOPED(Buf) added = {0};
    buf_add(&system, request->system_trust);
    buf_add(&added, request->added_trust);
    return certificates_write(&(Trust){system, added}, keeper->jail.certificates, err);
}

static bool obey(Connection *connection, const GuestFrame *frame, Helper *helper, Error *err) {
    Keeper *keeper = connection->keeper;
    SCOPED(Arena) arena = {0};
    const KeeperRequest *request = wire_decode(&arena, &WIRE_KEEPER_REQUEST, frame->data, err);
    if (!request || (connection->may_claim && !claim(connection, request->key, err))) {
        return false;
    }
    OWNED(Lock) held = lock_take(&keeper->changing, NO_DEADLINE, err);
    bool has_trust = request->system_trust.len || request->added_trust.len;
    if (!held || (has_trust && !take_trust(keeper, request, err))) {
        return false;
    }
    if (text_equal(frame->kind, KEEPER_CLAIM)) {
        return true;
    }
    if (text_equal(frame->kind, KEEPER_STOP)) {
        return stop_sandbox(err);
    }
    if (text_equal(frame->kind, KEEPER_SAVE)) {
        return helper_start_saving(helper, &keeper->snapshots, SANDBOX_FOLDER, err);
    }
    if (text_equal(frame->kind, KEEPER_RESTORE)) {
        return helper_start_writing(helper, &keeper->snapshots, "restore", SANDBOX_FOLDER, err);
    }
    if (text_equal(frame->kind, KEEPER_START)) {
        if (!stop_sandbox(err) || !start_sandbox(keeper, SANDBOX_FOLDER, request->mode, err)) {
            return false;
        }
    } else if (!text_equal(frame->kind, KEEPER_ATTACH)) {
        return fail(err, ERR_INVALID, "this keeper does not know \"%s\"", frame->kind);
    }
    connection->peer = unix_connect(SANDBOX_FOLDER, GUEST_SOCKET_NAME, err);
    return connection->peer != NULL;
}

static void pass_bytes(Socket *from, Socket *to) {
    SCOPED(Buf) bytes = {0};
    while (socket_read(from, &bytes, NO_DEADLINE, IGNORE_ERROR) &&
           socket_write(to, buf_slice(&bytes), NO_DEADLINE, IGNORE_ERROR)) {
        buf_clear(&bytes);
    }
    socket_shut(to, SHUT_WR);
}

static void pass_inward(void *arg) {
    const Connection *connection = arg;
    pass_bytes(connection->socket, connection->peer);
}

/* The peer has the last word, so that a helper's reason for failing is not cut off. */
static void relay(Connection *connection) {
    FiberGroup inward = {0};
    group_spawn(&inward, pass_inward, connection);
    pass_bytes(connection->peer, connection->socket);
    group_join(&inward, deadline_in(PARTING_MS));
    group_stop(&inward);
}

static void take_requests(Connection *connection) {
    SCOPED(Buf) input = {0};
    SCOPED(Helper) helper = {0};
    while (!connection->peer) {
        SCOPED(Arena) arena = {0};
        Error err;
        const GuestFrame *frame =
            guest_frame_read(connection->socket, &input, &arena, NO_DEADLINE, &err);
        if (!frame) {
            return;
        }
        guest_frame_send(connection->socket,
                         obey(connection, frame, &helper, &err)
                             ? &(GuestFrame){FRAME_END}
                             : &(GuestFrame){FRAME_FAILED, .data = slice_of(err.message)});
        if (helper.process) {
            connection->peer = STEAL(helper.channel);
        }
    }
    relay(connection);
    socket_close(connection->peer);
}

static void serve(void *arg) {
    Connection connection = *(Connection *)arg;
    free(arg);
    Keeper *keeper = connection.keeper;
    OWNED(Socket) socket = connection.socket;
    Digest key = keeper->key;
    connection.may_claim = !keeper->claimed;
    if (tls_start_with_key(socket, digest_slice(&key), true, deadline_in(HANDSHAKE_MS),
                           IGNORE_ERROR)) {
        keeper->drivers++;
        take_requests(&connection);
        keeper->drivers--;
        cond_wake_all(&keeper->driver_left);
    }
}

static void keep_accepting(void *arg) {
    Keeper *keeper = arg;
    for (Socket *socket; (socket = net_accept(keeper->listener));) {
        if (keeper->fibers.members.count > CONNECTIONS_MAX) {
            socket_close(socket);
            continue;
        }
        Connection *connection = NEW(Connection);
        *connection = (Connection){keeper, socket};
        group_spawn(&keeper->fibers, serve, connection);
    }
}

/* A pod whose driver has gone for good ends by itself, and any other driver then deletes it. */
static void await_abandonment(Keeper *keeper) {
    while (!fiber_cancelled()) {
        Deadline deadline = keeper->drivers ? NO_DEADLINE : deadline_in(keeper->orphan_ms);
        if (!cond_wait(&keeper->driver_left, deadline, IGNORE_ERROR) && !keeper->drivers) {
            fputs(fiber_cancelled() ? "it was told to stop\n"
                                    : "its driver was away for too long\n",
                  stderr);
            return;
        }
    }
}

static bool install(Error *err) {
    SCOPED(Arena) arena = {0};
    const char *bwrap = program_find("bwrap", &arena);
    if (!bwrap) {
        return fail(err, ERR_NOT_FOUND, "OUTBOARD_KUBERNETES_GUEST_IMAGE has no bubblewrap");
    }
    EACH (name, STRINGS(KEEPER_PROGRAM, GUEST_PROGRAM, HELPER_PROGRAM)) {
        if (!portable_install(program_sibling(*name, &arena), KEEPER_PROGRAMS, err)) {
            return false;
        }
    }
    const char *micromamba = program_find("micromamba", &arena);
    return portable_install(bwrap, KEEPER_PROGRAMS, err) &&
           (!micromamba || file_copy(micromamba, KEEPER_PROGRAMS "/micromamba", 0755, err));
}

static bool check_image(Error *err) {
    SCOPED(Arena) arena = {0};
    EACH (name, STRINGS("bash", "git", "rg")) {
        if (!path_stat(path_join(&arena, "/usr/local/bin", *name), NULL) &&
            !path_stat(path_join(&arena, "/usr/bin", *name), NULL) &&
            !path_stat(path_join(&arena, "/bin", *name), NULL)) {
            return fail(err, ERR_NOT_FOUND,
                        "the image has no %s in /usr/local/bin, /usr/bin or /bin", *name);
        }
    }
    return true;
}

/* A pod that could run no command ends before any session has been given it. */
static bool try_isolation(Keeper *keeper, Error *err) {
    if (!folder_make(TRIAL_FOLDER, 0700, err) ||
        !start_sandbox(keeper, TRIAL_FOLDER, MODE_PLAIN, err)) {
        return fail(err, ERR_NO_ISOLATION, "commands cannot be isolated: %s; %s", err->message,
                    launch_remedy("the pod's profiles for seccomp, AppArmor and SELinux must allow "
                                  "user namespaces, and mounts within them"));
    }
    return stop_sandbox(err);
}

static bool prepare(Keeper *keeper, Error *err) {
    Arena *arena = &keeper->jail.arena;
    SCOPED(Fd) filter = seccomp_filter_open(false, err);
    if (filter < 0 || !check_image(err) ||
        !jail_init_in_pod(&keeper->jail, &keeper->settings, err)) {
        return false;
    }
    Portable helper = portable_installed(HELPER_PROGRAM, KEEPER_PROGRAMS, arena);
    return limiter_open(&keeper->limiter, &keeper->settings, KEEPER_FOLDER, &keeper->jail, err) &&
           snapshots_open_in_pod(&keeper->snapshots, keeper->jail.bwrap, helper.mounts,
                                 helper.command, filter, err) &&
           folder_make(SANDBOX_FOLDER, 0700, err) && try_isolation(keeper, err);
}

static bool keep(Keeper *keeper, Error *err) {
    /* It listens first, so that the driver's connection waits, and is not refused. */
    bool has_ipv6 = path_stat("/proc/net/if_inet6", NULL);
    int listener = tcp_listen(&(Address){has_ipv6 ? "::" : "0.0.0.0", KEEPER_PORT}, err);
    if (listener < 0) {
        return false;
    }
    OWNED(Socket) socket = keeper->listener = socket_adopt(listener);
    if (!prepare(keeper, err)) {
        return false;
    }
    group_spawn(&keeper->fibers, keep_accepting, keeper);
    await_abandonment(keeper);
    _exit(EXIT_SUCCESS); /* The kernel ends all else in the pod. */
}

/* What it prints as it ends becomes the pod's last message, which the driver passes on. */
static int run(void *arg) {
    Keeper *keeper = arg;
    OWNED(StopSignals) stop = stop_signals_watch();
    Error err;
    if ((path_stat(KEEPER_PROGRAMS, NULL) || install(&err)) &&
        (!keeper->orphan_ms || keep(keeper, &err))) {
        return EXIT_SUCCESS;
    }
    fprintf(stderr, "%s\n", err.message);
    return EXIT_FAILURE;
}

/* They are how many milliseconds it may go without a driver, and then the sandbox's limits. */
static bool read_arguments(Keeper *keeper, Strings args) {
    SCOPED(Buf) key = {0};
    Limits limits;
    if (!slice_to_int(slice_of(args.items[0]), &keeper->orphan_ms) ||
        !limits_from_args((Strings){args.items + 1, args.count - 1}, &limits) ||
        !hex_decode(&key, slice_of(getenv(KEEPER_KEY_VARIABLE))) || key.len != sizeof keeper->key) {
        return false;
    }
    memcpy(&keeper->key, key.data, key.len);
    keeper->settings = (Settings){
        .data_dir = KEEPER_FOLDER,
        .blob_dir = KEEPER_FOLDER,
        .sandbox_toolchains = "none",
        .sandbox_cgroups = "off",
        .sandbox_memory_mib = limits.memory_bytes / MIB,
        .sandbox_processes = limits.processes,
        .sandbox_cpus = limits.cpus,
        .sandbox_disk_mib = limits.disk_bytes / MIB,
    };
    return true;
}

int main(int argc, char **argv) {
    static Keeper keeper;
    Strings args = {(const char **)argv + 1, (size_t)argc - 1};
    /* It kills with kill(-1), which anywhere else would end all of its user's processes. */
    if (getpid() != 1 || geteuid() == 0 || (args.count && !read_arguments(&keeper, args))) {
        fputs(KEEPER_PROGRAM " runs only as PID 1 of a pod that outboard-driver makes\n", stderr);
        return EXIT_FAILURE;
    }
    /* The guest knows it by this name, and would otherwise see the loader's. */
    prctl(PR_SET_NAME, KEEPER_PROGRAM);
    prctl(PR_SET_DUMPABLE, 0);
    return fiber_run(run, &keeper);
}
