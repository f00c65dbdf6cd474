#include "services/driver/providers/local/cgroup.h"

#include "common/io/fiber.h"
#include "common/io/offload.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

/* Room for the guest, and for its watchdog to act before the kernel does. */
#define SPARE_MEMORY_MIN_BYTES (128 * MIB)
#define SPARE_MEMORY_SHARE 8
#define SPARE_SUPERVISORS 128
#define CPU_PERIOD_US 100000 /* the kernel's default */
#define REMOVE_MS SECOND_MS
#define REMOVE_PAUSE_MS 2

typedef struct {
    const CgroupHome *home;
    const char *name;
    const Limits *limits;
    CgroupDoors doors;
} Order;

void cgroup_doors_close(CgroupDoors *doors) {
    for (size_t i = 0; i < CONTROLS; i++) {
        if (doors->members[i]) {
            close(doors->members[i]);
        }
    }
    if (doors->oom_kills) {
        close(doors->oom_kills);
    }
    *doors = (CgroupDoors){0};
}

static bool open_door(const char *folder, const char *name, int flags, int *out, Error *err) {
    SCOPED(Arena) arena = {0};
    int fd = file_open(path_join(&arena, folder, name), flags, 0, err);
    *out = fd < 0 ? 0 : fd;
    return fd >= 0;
}

/* The files for swap are there only if the kernel accounts for it. */
static bool limit_memory(Order *order, const char *folder, Error *err) {
    int64_t bytes = order->limits->memory_bytes;
    Slice most = SLICE_INT(bytes + max_int(bytes / SPARE_MEMORY_SHARE, SPARE_MEMORY_MIN_BYTES));
    bool old = order->home->version == 1;
    if (!bytes) {
        return true;
    }
    if (!cgroup_set(folder, old ? "memory.limit_in_bytes" : "memory.max", most, err)) {
        return false;
    }
    cgroup_set(folder, old ? "memory.memsw.limit_in_bytes" : "memory.swap.max", old ? most : S("0"),
               IGNORE_ERROR);
    return open_door(folder, old ? "memory.oom_control" : "memory.events", O_RDONLY,
                     &order->doors.oom_kills, err);
}

static bool limit_pids(Order *order, const char *folder, Error *err) {
    int64_t most = limits_fork_ceiling(order->limits) + SPARE_SUPERVISORS;
    return !order->limits->processes || cgroup_set(folder, "pids.max", SLICE_INT(most), err);
}

/* Version 1 refuses a quota above its parent's, which then holds anyway. */
static bool limit_cpu(Order *order, const char *folder, Error *err) {
    Slice quota = SLICE_INT(order->limits->cpus * CPU_PERIOD_US);
    bool old = order->home->version == 1;
    return !order->limits->cpus ||
           cgroup_set(folder, old ? "cpu.cfs_quota_us" : "cpu.max", quota, err) || old;
}

static bool (*const LIMITERS[CONTROLS])(Order *, const char *, Error *) = {limit_memory, limit_pids,
                                                                           limit_cpu};

static bool make(void *arg, Error *err) {
    Order *order = arg;
    const CgroupHome *home = order->home;
    SCOPED(Arena) arena = {0};
    for (size_t i = 0; i < CONTROLS && home->folders[i]; i++) {
        const char *folder = path_join(&arena, home->folders[i], order->name);
        if (mkdir(folder, 0755) != 0 && errno != EEXIST) {
            return fail_errno(err, "cannot make %s", folder);
        }
        /* A thread that moves itself through `tasks` is spared a wait for every core. */
        const char *members = home->version == 1 ? "tasks" : "cgroup.procs";
        if (!LIMITERS[i](order, folder, err) ||
            ((home->version == 1 || i == 0) &&
             !open_door(folder, members, O_WRONLY, &order->doors.members[i], err))) {
            return false;
        }
    }
    return true;
}

bool cgroup_make(const CgroupHome *home, const char *name, const Limits *limits, CgroupDoors *out,
                 Error *err) {
    Order order = {home, name, limits};
    if (!offload(make, &order, err)) {
        cgroup_doors_close(&order.doors);
        cgroup_remove(home, name);
        return false;
    }
    *out = order.doors;
    return true;
}

/* False while it has processes. */
static bool try_removing(void *arg, Error *err) {
    const Order *order = arg;
    SCOPED(Arena) arena = {0};
    bool busy = false;
    for (size_t i = 0; i < CONTROLS && order->home->folders[i]; i++) {
        busy |=
            rmdir(path_join(&arena, order->home->folders[i], order->name)) != 0 && errno == EBUSY;
    }
    return !busy;
}

void cgroup_remove(const CgroupHome *home, const char *name) {
    SCOPED(Shield) shield = fiber_shield();
    Deadline deadline = deadline_in(REMOVE_MS);
    while (!offload(try_removing, &(Order){home, name}, IGNORE_ERROR) &&
           deadline_left_ms(deadline)) {
        fiber_sleep(REMOVE_PAUSE_MS, IGNORE_ERROR);
    }
}

void cgroups_sweep(const CgroupHome *home, const char *prefix) {
    for (size_t i = 0; i < CONTROLS && home->folders[i]; i++) {
        SCOPED(Arena) arena = {0};
        Strings names = {0};
        folder_list(home->folders[i], &arena, &names, IGNORE_ERROR);
        EACH (name, names) {
            if (slice_starts_with(slice_of(*name), slice_of(prefix))) {
                offload(try_removing, &(Order){home, *name}, IGNORE_ERROR);
            }
        }
    }
}
