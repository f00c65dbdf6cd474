#include "services/guest/watchdog.h"

#include "common/io/fiber.h"
#include "services/guest/disk_watch.h"

#include <inttypes.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOOK_MIN_MS 10
#define LOOK_BUSY_MS 100
#define LOOK_QUIET_MS (2 * SECOND_MS)
/* Looking takes at most a tenth of a core. */
#define REST_FACTOR 9
/* About as fast as a program can touch new memory. */
#define FILL_BYTES_PER_MS (4 * MIB)
/* A family with less than this part of a limit is not blamed for being the last straw. */
#define CULPRIT_SHARE 8
#define KILLED_CODE 137
#define NOTICES_MAX_BYTES KIB

struct Watchdog {
    Limits limits;
    Restraints next;
    Accusation *accuse;
    void *arg;
    int oom_fd;
    int64_t oom_kills;
    bool kill_unexplained; /* its victim came and went between two looks */
    Survey last;
    Lock looking;
    int64_t pause_ms;
    Deadline alert;     /* until then, a new command may have been at work unseen */
    Deadline next_look; /* NO_DEADLINE while nothing runs */
    Cond rescheduled;
    DiskWatch disk;
    Buf notices;
    FiberGroup fibers;
};

static void add_cause(const Watchdog *dog, const char *limit, Buf *out) {
    const Limits *limits = &dog->limits;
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

void watchdog_explain(const Watchdog *dog, const char *limit, int64_t exit_code, Buf *out) {
    buf_printf(out, "[outboard: this command %stook the sandbox past its ",
               exit_code == KILLED_CODE ? "was killed, as it " : "");
    add_cause(dog, limit, out);
}

void watchdog_take_notices(Watchdog *dog, Buf *out) {
    buf_add(out, buf_slice(&dog->notices));
    buf_free(&dog->notices);
}

static void add_notice(Watchdog *dog, const char *limit, int64_t family, const char *name) {
    Buf *notices = &dog->notices;
    if (notices->len >= NOTICES_MAX_BYTES) {
        return;
    }
    if (family == NO_FAMILY && text_equal(limit, LIMIT_DISK)) {
        buf_add(notices, S("[outboard: the sandbox is past its "));
    } else {
        bool named = *name && slice_is_word(slice_of(name), " ._-+:");
        buf_printf(notices,
                   "[outboard: a %sprocess%s%s%s was killed, as it took the sandbox past its ",
                   family == NO_FAMILY ? "" : "background ", named ? " (" : "", named ? name : "",
                   named ? ")" : "");
    }
    add_cause(dog, limit, notices);
}

static void convict(Watchdog *dog, const char *limit, int64_t family, const char *name) {
    if (family == NO_FAMILY || !dog->accuse(dog->arg, family, limit)) {
        add_notice(dog, limit, family, name);
    }
    if (family != NO_FAMILY) {
        family_end(family);
    }
}

static void on_disk_offence(void *dog, int64_t family, const char *name) {
    convict(dog, LIMIT_DISK, family, name);
}

/* The one that grew is at fault, rather than a large one that was there in peace. */
static bool enforce(Watchdog *dog, const Survey *now, Use use, int64_t most, const char *limit) {
    if (!most || now->totals[use] <= most) {
        return false;
    }
    SCOPED(Survey) closer = use == USE_MEMORY_BYTES ? survey_take(SURVEY_MEMORY) : (Survey){0};
    const Survey *exact = use == USE_MEMORY_BYTES ? &closer : now;
    if (exact->totals[use] <= most) {
        return false;
    }
    int64_t rise = 0;
    const FamilyUse *riser = survey_top_riser(now, &dog->last, use, &rise);
    const FamilyUse *culprit = riser ? survey_find(exact, riser->family) : NULL;
    if (!culprit || culprit->uses[use] < most / CULPRIT_SHARE) {
        culprit = survey_top_riser(exact, &(Survey){0}, use, &rise);
    }
    if (culprit) {
        convict(dog, limit, culprit->family, culprit->name);
    }
    return culprit != NULL;
}

static bool kernel_has_killed(Watchdog *dog) {
    char text[256] = "";
    if (dog->oom_fd < 0 || pread(dog->oom_fd, text, sizeof text - 1, 0) <= 0) {
        return false;
    }
    int64_t before = dog->oom_kills;
    dog->oom_kills = number_after(text, "\noom_kill ");
    return dog->oom_kills > before;
}

/* The kernel kills one process and does not say which; its family has shrunk, though. */
static void follow_kernel(Watchdog *dog, const Survey *now) {
    int64_t fall = 0;
    const FamilyUse *shrunk = survey_top_riser(&dog->last, now, USE_MEMORY_BYTES, &fall);
    if (shrunk && fall >= dog->limits.memory_bytes / CULPRIT_SHARE) {
        convict(dog, LIMIT_MEMORY, shrunk->family, shrunk->name);
    } else {
        dog->kill_unexplained = true;
    }
}

static void schedule(Watchdog *dog, int64_t pause_ms) {
    dog->pause_ms = pause_ms;
    dog->next_look = pause_ms ? deadline_in(pause_ms) : NO_DEADLINE;
    cond_wake_all(&dog->rescheduled);
}

/* Sooner when little memory is left, and ever later while nothing stirs. */
static int64_t pause_after(const Watchdog *dog, bool at_work) {
    int64_t pause_ms = at_work ? LOOK_BUSY_MS : min_int(2 * dog->pause_ms, LOOK_QUIET_MS);
    if (dog->limits.memory_bytes) {
        int64_t room_bytes = dog->limits.memory_bytes - dog->last.totals[USE_MEMORY_BYTES];
        int64_t least_ms = at_work ? LOOK_MIN_MS : LOOK_BUSY_MS;
        pause_ms = min_int(pause_ms, max_int(room_bytes / FILL_BYTES_PER_MS, least_ms));
    }
    return max_int(pause_ms, LOOK_MIN_MS);
}

/* Every other process descends from the guest. A survey would miss one that is just starting. */
static bool is_alone(void) {
    return waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0;
}

static void look(Watchdog *dog, bool command_ended) {
    OWNED(Lock) held = lock_take(&dog->looking, NO_DEADLINE, IGNORE_ERROR);
    if (!held) {
        return;
    }
    const Limits *limits = &dog->limits;
    int64_t began_ms = own_cpu_ms();
    bool kernel_killed = kernel_has_killed(dog);
    SCOPED(Survey) now = survey_take(SURVEY_QUICK);
    bool struck = enforce(dog, &now, USE_TASKS, limits->processes, LIMIT_PROCESSES);
    if (!struck && kernel_killed) {
        follow_kernel(dog, &now);
        struck = true;
    }
    struck = struck || enforce(dog, &now, USE_MEMORY_BYTES, limits->memory_bytes, LIMIT_MEMORY);
    if (struck) {
        kernel_has_killed(dog); /* any further ones were of the same offence */
        survey_free(&now);
        now = survey_take(SURVEY_QUICK);
    }
    bool at_work = command_ended || deadline_left_ms(dog->alert) ||
                   now.totals[USE_TASKS] != dog->last.totals[USE_TASKS] ||
                   now.totals[USE_CPU_TICKS] != dog->last.totals[USE_CPU_TICKS];
    survey_keep(&dog->last, &now);
    disk_watch_note(&dog->disk, at_work);
    int64_t rest_ms = struck ? 0 : (own_cpu_ms() - began_ms) * REST_FACTOR;
    schedule(dog, is_alone() ? 0 : max_int(pause_after(dog, at_work), rest_ms));
}

static void patrol(void *arg) {
    Watchdog *dog = arg;
    while (!fiber_cancelled()) {
        if (deadline_left_ms(dog->next_look)) {
            cond_wait(&dog->rescheduled, dog->next_look, IGNORE_ERROR);
        } else {
            look(dog, false);
        }
    }
}

Watchdog *watchdog_start(const Limits *limits, int oom_fd, Accusation *accuse, void *arg) {
    Watchdog *dog = NEW(Watchdog);
    *dog = (Watchdog){*limits, restraints_for(limits), accuse, arg, oom_fd};
    dog->next_look = NO_DEADLINE;
    dog->disk = (DiskWatch){limits->disk_bytes, on_disk_offence, dog};
    kernel_has_killed(dog); /* the cgroup may have had an earlier life */
    group_spawn(&dog->fibers, patrol, dog);
    group_spawn(&dog->fibers, disk_watch_run, &dog->disk);
    return dog;
}

void watchdog_stop(Watchdog *dog) {
    group_stop(&dog->fibers);
    survey_free(&dog->last);
    buf_free(&dog->notices);
    free(dog);
}

Restraints watchdog_admit(Watchdog *dog) {
    if (!dog->pause_ms) {
        disk_watch_note(&dog->disk, false);
    }
    int64_t pause_ms = pause_after(dog, true);
    if (deadline_left_ms(dog->next_look) > pause_ms) {
        schedule(dog, pause_ms);
    }
    dog->alert = deadline_in(LOOK_QUIET_MS);
    Restraints restraints = dog->next;
    dog->next.family--;
    return restraints;
}

void watchdog_settle(Watchdog *dog, int64_t family, int64_t exit_code) {
    look(dog, true);
    if (dog->kill_unexplained) {
        dog->kill_unexplained = false;
        convict(dog, LIMIT_MEMORY, exit_code == KILLED_CODE ? family : NO_FAMILY, "");
    }
    disk_watch_settle(&dog->disk, family);
}
