#include "services/driver/providers/local/cgroup.h"

#include "common/io/offload.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Room for the guest, and for its watchdog to act before the kernel does. */
#define SPARE_MEMORY_MIN_BYTES (128 * MIB)
#define SPARE_MEMORY_SHARE 8
#define SPARE_SUPERVISORS 128
#define CPU_PERIOD_US 100000 /* This is the kernel's default. */
#define REMOVE_MS SECOND_MS
#define REMOVE_PAUSE_MS 2

typedef struct {
    const CgroupHome *home;
    const char *name;
    const Limits *limits;
    CgroupFds fds;
} CgroupRequest;

void cgroup_fds_close(CgroupFds *fds) {
    for (size_t i = 0; i < CONTROLS; i++) {
        if (fds->members[i]) {
            close(fds->members[i]);
        }
    }
    if (fds->oom_kills) {
        close(fds->oom_kills);
    }
    *fds = (CgroupFds){0};
}

static bool open_control_file(const char *folder, const char *name, int flags, int *out,
                              Error *err) {
    SCOPED(Arena) arena = {0};
    int fd = file_open(path_join(&arena, folder, name), flags, 0, err);
    *out = fd < 0 ? 0 : fd;
    return fd >= 0;
}

/* The files for swap are there only if the kernel accounts for it. */
static bool limit_memory(CgroupRequest *request, const char *folder, Error *err) {
    int64_t bytes = request->limits->memory_bytes;
    Slice most = SLICE_INT(bytes + max_int(bytes / SPARE_MEMORY_SHARE, SPARE_MEMORY_MIN_BYTES));
    bool old = request->home->version == 1;
    if (!bytes) {
        return true;
    }
    if (!cgroup_set(folder, old ? "memory.limit_in_bytes" : "memory.max", most, err)) {
        return false;
    }
    cgroup_set(folder, old ? "memory.memsw.limit_in_bytes" : "memory.swap.max", old ? most : S("0"),
               IGNORE_ERROR);
    return open_control_file(folder, old ? "memory.oom_control" : "memory.events", O_RDONLY,
                             &request->fds.oom_kills, err);
}

static bool limit_pids(CgroupRequest *request, const char *folder, Error *err) {
    int64_t most = limits_fork_ceiling(request->limits) + SPARE_SUPERVISORS;
    return !request->limits->processes || cgroup_set(folder, "pids.max", SLICE_INT(most), err);
}

/* Version 1 refuses a quota above its parent's, which then holds anyway. */
static bool limit_cpu(CgroupRequest *request, const char *folder, Error *err) {
    Slice quota = SLICE_INT(request->limits->cpus * CPU_PERIOD_US);
    bool old = request->home->version == 1;
    return !request->limits->cpus ||
           cgroup_set(folder, old ? "cpu.cfs_quota_us" : "cpu.max", quota, err) || old;
}

static bool (*const LIMITERS[CONTROLS])(CgroupRequest *, const char *,
                                        Error *) = {limit_memory, limit_pids, limit_cpu};

static bool make(void *arg, Error *err) {
    CgroupRequest *request = arg;
    const CgroupHome *home = request->home;
    SCOPED(Arena) arena = {0};
    for (size_t i = 0; i < CONTROLS && home->folders[i]; i++) {
        const char *folder = path_join(&arena, home->folders[i], request->name);
        if (mkdir(folder, 0755) != 0 && errno != EEXIST) {
            return fail_errno(err, "cannot make %s", folder);
        }
        /* A thread that moves itself through `tasks` is spared a wait for every core. */
        const char *members = home->version == 1 ? "tasks" : "cgroup.procs";
        if (!LIMITERS[i](request, folder, err) ||
            ((home->version == 1 || i == 0) &&
             !open_control_file(folder, members, O_WRONLY, &request->fds.members[i], err))) {
            return false;
        }
    }
    return true;
}

bool cgroup_make(const CgroupHome *home, const char *name, const Limits *limits, CgroupFds *out,
                 Error *err) {
    CgroupRequest request = {home, name, limits};
    if (!offload(make, &request, err)) {
        cgroup_fds_close(&request.fds);
        cgroup_remove(home, name);
        return false;
    }
    *out = request.fds;
    return true;
}

/* Returns false while the cgroup has processes. */
static bool try_removing(void *arg, Error *err) {
    const CgroupRequest *request = arg;
    SCOPED(Arena) arena = {0};
    bool busy = false;
    for (size_t i = 0; i < CONTROLS && request->home->folders[i]; i++) {
        busy |= rmdir(path_join(&arena, request->home->folders[i], request->name)) != 0 &&
                errno == EBUSY;
    }
    return !busy;
}

void cgroup_remove(const CgroupHome *home, const char *name) {
    SCOPED(Shield) shield = fiber_shield();
    Deadline deadline = deadline_in(REMOVE_MS);
    while (!offload(try_removing, &(CgroupRequest){home, name}, IGNORE_ERROR) &&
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
                offload(try_removing, &(CgroupRequest){home, *name}, IGNORE_ERROR);
            }
        }
    }
}
