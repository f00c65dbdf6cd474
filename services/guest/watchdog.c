#include "services/guest/watchdog.h"

#include "services/guest/disk_watch.h"

#include <inttypes.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK_MIN_MS 10
#define CHECK_BUSY_MS 100
#define CHECK_QUIET_MS (2 * SECOND_MS)
/* Looking takes at most a tenth of a core. */
#define REST_FACTOR 9
/* About as fast as a program can touch new memory. */
#define FILL_BYTES_PER_MS (4 * MIB)
/* A tree with less than this part of a limit is not blamed merely for growing last. */
#define CULPRIT_SHARE 8
#define KILLED_CODE 137
#define NOTICES_MAX_BYTES KIB

struct Watchdog {
    Limits limits;
    CommandLimits next;
    LimitHandler *on_limit;
    void *arg;
    int oom_fd;
    int64_t oom_kills;
    bool kill_unexplained; /* The killed process came and went between two checks. */
    UsageSample last;
    Lock checking;
    int64_t pause_ms;
    Deadline alert;      /* Until then, a new command may have been at work unseen. */
    Deadline next_check; /* It is NO_DEADLINE while nothing runs. */
    Cond rescheduled;
    DiskWatch disk;
    Buf notices;
    FiberGroup fibers;
};

static void add_cause(const Watchdog *watchdog, const char *limit, Buf *out) {
    const Limits *limits = &watchdog->limits;
    if (text_equal(limit, LIMIT_MEMORY)) {
        buf_printf(out, "memory limit of %" PRId64 " MiB", limits->memory_bytes / MIB);
    } else if (text_equal(limit, LIMIT_PROCESSES)) {
        buf_printf(out, "limit of %" PRId64 " processes and threads", limits->processes);
    } else {
        buf_printf(out, "disk limit of %" PRId64 " MiB; remove files before writing more",
                   limits->disk_bytes / MIB);
    }
    buf_add(out, S("]\n"));
}

void watchdog_explain(const Watchdog *watchdog, const char *limit, int64_t exit_code, Buf *out) {
    buf_printf(out, "[outboard: this command %stook the sandbox past its ",
               exit_code == KILLED_CODE ? "was killed, as it " : "");
    add_cause(watchdog, limit, out);
}

void watchdog_take_notices(Watchdog *watchdog, Buf *out) {
    buf_add(out, buf_slice(&watchdog->notices));
    buf_free(&watchdog->notices);
}

static void add_notice(Watchdog *watchdog, const char *limit, int64_t tree, const char *name) {
    Buf *notices = &watchdog->notices;
    if (notices->len >= NOTICES_MAX_BYTES) {
        return;
    }
    if (tree == NO_TREE && text_equal(limit, LIMIT_DISK)) {
        buf_add(notices, S("[outboard: the sandbox is past its "));
    } else {
        bool named = *name && slice_is_word(slice_of(name), " ._-+:");
        buf_printf(notices,
                   "[outboard: a %sprocess%s%s%s was killed, as it took the sandbox past its ",
                   tree == NO_TREE ? "" : "background ", named ? " (" : "", named ? name : "",
                   named ? ")" : "");
    }
    add_cause(watchdog, limit, notices);
}

static void kill_for_limit(Watchdog *watchdog, const char *limit, int64_t tree, const char *name) {
    if (tree == NO_TREE || !watchdog->on_limit(watchdog->arg, tree, limit)) {
        add_notice(watchdog, limit, tree, name);
    }
    if (tree != NO_TREE) {
        tree_kill(tree);
    }
}

static void on_disk_violation(void *watchdog, int64_t tree, const char *name) {
    kill_for_limit(watchdog, LIMIT_DISK, tree, name);
}

/* The one that grew is at fault, rather than a large one that was there in peace. */
static bool enforce(Watchdog *watchdog, const UsageSample *now, Use use, int64_t most,
                    const char *limit) {
    if (!most || now->totals[use] <= most) {
        return false;
    }
    SCOPED(UsageSample) closer =
        use == USE_MEMORY_BYTES ? sample_take(SAMPLE_MEMORY) : (UsageSample){0};
    const UsageSample *exact = use == USE_MEMORY_BYTES ? &closer : now;
    if (exact->totals[use] <= most) {
        return false;
    }
    int64_t rise = 0;
    const TreeUsage *riser = sample_top_riser(now, &watchdog->last, use, &rise);
    const TreeUsage *culprit = riser ? sample_find(exact, riser->tree) : NULL;
    if (!culprit || culprit->uses[use] < most / CULPRIT_SHARE) {
        culprit = sample_top_riser(exact, &(UsageSample){0}, use, &rise);
    }
    if (culprit) {
        kill_for_limit(watchdog, limit, culprit->tree, culprit->name);
    }
    return culprit != NULL;
}

static bool kernel_has_killed(Watchdog *watchdog) {
    char text[256] = "";
    if (watchdog->oom_fd < 0 || pread(watchdog->oom_fd, text, sizeof text - 1, 0) <= 0) {
        return false;
    }
    int64_t before = watchdog->oom_kills;
    watchdog->oom_kills = number_after(text, "\noom_kill ");
    return watchdog->oom_kills > before;
}

/* The kernel kills one process and does not say which; its tree has shrunk, though. */
static void follow_kernel(Watchdog *watchdog, const UsageSample *now) {
    int64_t fall = 0;
    const TreeUsage *shrunk = sample_top_riser(&watchdog->last, now, USE_MEMORY_BYTES, &fall);
    if (shrunk && fall >= watchdog->limits.memory_bytes / CULPRIT_SHARE) {
        kill_for_limit(watchdog, LIMIT_MEMORY, shrunk->tree, shrunk->name);
    } else {
        watchdog->kill_unexplained = true;
    }
}

static void schedule(Watchdog *watchdog, int64_t pause_ms) {
    watchdog->pause_ms = pause_ms;
    watchdog->next_check = pause_ms ? deadline_in(pause_ms) : NO_DEADLINE;
    cond_wake_all(&watchdog->rescheduled);
}

/* Sooner when little memory is left, and ever later while nothing stirs. */
static int64_t pause_after(const Watchdog *watchdog, bool at_work) {
    int64_t pause_ms = at_work ? CHECK_BUSY_MS : min_int(2 * watchdog->pause_ms, CHECK_QUIET_MS);
    if (watchdog->limits.memory_bytes) {
        int64_t room_bytes =
            watchdog->limits.memory_bytes - watchdog->last.totals[USE_MEMORY_BYTES];
        int64_t least_ms = at_work ? CHECK_MIN_MS : CHECK_BUSY_MS;
        pause_ms = min_int(pause_ms, max_int(room_bytes / FILL_BYTES_PER_MS, least_ms));
    }
    return max_int(pause_ms, CHECK_MIN_MS);
}

/* Every other process descends from the guest. A sample would miss one that is just starting. */
static bool is_alone(void) {
    return waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0;
}

static void look(Watchdog *watchdog, bool command_ended) {
    OWNED(Lock) held = lock_take(&watchdog->checking, NO_DEADLINE, IGNORE_ERROR);
    if (!held) {
        return;
    }
    const Limits *limits = &watchdog->limits;
    int64_t began_ms = own_cpu_ms();
    bool kernel_killed = kernel_has_killed(watchdog);
    SCOPED(UsageSample) now = sample_take(SAMPLE_QUICK);
    bool struck = enforce(watchdog, &now, USE_TASKS, limits->processes, LIMIT_PROCESSES);
    if (!struck && kernel_killed) {
        follow_kernel(watchdog, &now);
        struck = true;
    }
    struck =
        struck || enforce(watchdog, &now, USE_MEMORY_BYTES, limits->memory_bytes, LIMIT_MEMORY);
    if (struck) {
        kernel_has_killed(watchdog); /* Any further kills were for the same violation. */
        sample_free(&now);
        now = sample_take(SAMPLE_QUICK);
    }
    bool at_work = command_ended || deadline_left_ms(watchdog->alert) ||
                   now.totals[USE_TASKS] != watchdog->last.totals[USE_TASKS] ||
                   now.totals[USE_CPU_TICKS] != watchdog->last.totals[USE_CPU_TICKS];
    sample_keep(&watchdog->last, &now);
    disk_watch_note(&watchdog->disk, at_work);
    int64_t rest_ms = struck ? 0 : (own_cpu_ms() - began_ms) * REST_FACTOR;
    schedule(watchdog, is_alone() ? 0 : max_int(pause_after(watchdog, at_work), rest_ms));
}

static void keep_checking(void *arg) {
    Watchdog *watchdog = arg;
    while (!fiber_cancelled()) {
        if (deadline_left_ms(watchdog->next_check)) {
            cond_wait(&watchdog->rescheduled, watchdog->next_check, IGNORE_ERROR);
        } else {
            look(watchdog, false);
        }
    }
}

Watchdog *watchdog_start(const Limits *limits, int oom_fd, LimitHandler *on_limit, void *arg) {
    Watchdog *watchdog = NEW(Watchdog);
    *watchdog = (Watchdog){*limits, command_limits_first(limits), on_limit, arg, oom_fd};
    watchdog->next_check = NO_DEADLINE;
    watchdog->disk = (DiskWatch){limits->disk_bytes, on_disk_violation, watchdog};
    kernel_has_killed(watchdog); /* The cgroup may have been used before. */
    group_spawn(&watchdog->fibers, keep_checking, watchdog);
    group_spawn(&watchdog->fibers, disk_watch_run, &watchdog->disk);
    return watchdog;
}

void watchdog_stop(Watchdog *watchdog) {
    group_stop(&watchdog->fibers);
    sample_free(&watchdog->last);
    buf_free(&watchdog->notices);
    free(watchdog);
}

CommandLimits watchdog_admit(Watchdog *watchdog) {
    if (!watchdog->pause_ms) {
        disk_watch_note(&watchdog->disk, false);
    }
    int64_t pause_ms = pause_after(watchdog, true);
    if (deadline_left_ms(watchdog->next_check) > pause_ms) {
        schedule(watchdog, pause_ms);
    }
    watchdog->alert = deadline_in(CHECK_QUIET_MS);
    CommandLimits command_limits = watchdog->next;
    watchdog->next.tree--;
    return command_limits;
}

void watchdog_settle(Watchdog *watchdog, int64_t tree, int64_t exit_code) {
    look(watchdog, true);
    if (watchdog->kill_unexplained) {
        watchdog->kill_unexplained = false;
        kill_for_limit(watchdog, LIMIT_MEMORY, exit_code == KILLED_CODE ? tree : NO_TREE, "");
    }
    disk_watch_settle(&watchdog->disk, tree);
}
