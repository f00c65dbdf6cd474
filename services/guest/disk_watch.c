#include "services/guest/disk_watch.h"

#include "services/guest/disk_use.h"

#define FIRST_ROUTINE_MS (2 * SECOND_MS)
#define ROUTINE_MS MINUTE_MS
#define SETTLE_MS (2 * SECOND_MS)
/* Measuring takes at most a tenth of a core, and as a routine a hundredth. */
#define REST_FACTOR 9
#define ROUTINE_REST_FACTOR 99
/* For the logs and locks of what runs in a sandbox that is over its limit. */
#define LEEWAY_BYTES (4 * MIB)
/* Whoever wrote this part of the growth is taken for its cause. */
#define CULPRIT_SHARE 4

static int64_t ceiling_bytes(const DiskWatch *watch) {
    return watch->tolerated_bytes > watch->limit_bytes ? watch->tolerated_bytes + LEEWAY_BYTES
                                                       : watch->limit_bytes;
}

void disk_watch_note(DiskWatch *watch, bool at_work) {
    if (!watch->limit_bytes) {
        return;
    }
    int64_t host_bytes = disk_use_of_host();
    if (!watch->routine.monotonic_ms) {
        watch->routine = deadline_in(FIRST_ROUTINE_MS);
    } else if (at_work) {
        watch->grown_bytes += max_int(host_bytes - watch->host_bytes, 0);
        watch->urgent |= watch->used_bytes + watch->grown_bytes > ceiling_bytes(watch);
        watch->wanted |= watch->urgent || deadline_left_ms(watch->routine) == 0;
    }
    watch->host_bytes = host_bytes;
    if (watch->wanted) {
        cond_wake_all(&watch->changed);
    }
}

void disk_watch_settle(DiskWatch *watch, int64_t tree) {
    Deadline deadline = deadline_in(SETTLE_MS);
    watch->just_ended = tree;
    while (watch->urgent && cond_wait(&watch->changed, deadline, IGNORE_ERROR)) {
    }
    watch->just_ended = NO_TREE;
}

/* Space can be taken without writing, by fallocate. If that goes on, the busiest is blamed. */
static void blame(DiskWatch *watch, const UsageSample *now, int64_t growth_bytes) {
    int64_t rise = 0;
    const TreeUsage *culprit = sample_top_riser(now, &watch->writers, USE_WRITTEN_BYTES, &rise);
    if (rise < growth_bytes / CULPRIT_SHARE) {
        culprit = watch->unexplained && !watch->just_ended
                      ? sample_top_riser(now, &watch->writers, USE_CPU_TICKS, &rise)
                      : NULL;
    }
    watch->unexplained = !culprit && !watch->just_ended;
    watch->on_violation(watch->arg, culprit ? culprit->tree : watch->just_ended,
                        culprit ? culprit->name : "");
}

static void inspect(DiskWatch *watch) {
    int64_t grown_bytes = watch->grown_bytes;
    int64_t used_bytes = disk_use_measure();
    if (!watch->measured) {
        watch->used_bytes = watch->tolerated_bytes = used_bytes - watch->grown_bytes;
        watch->measured = true;
    }
    SCOPED(UsageSample) now = sample_take(SAMPLE_WRITES);
    if (used_bytes > ceiling_bytes(watch)) {
        blame(watch, &now, used_bytes - watch->used_bytes);
        /* The culprit wrote on until it was killed, and nobody else should answer for that. */
        disk_watch_note(watch, true);
        grown_bytes = watch->grown_bytes;
        used_bytes = watch->tolerated_bytes = disk_use_measure();
    } else if (used_bytes <= watch->limit_bytes) {
        watch->unexplained = false;
    }
    watch->used_bytes = used_bytes;
    watch->tolerated_bytes = min_int(watch->tolerated_bytes, used_bytes);
    watch->grown_bytes -= grown_bytes;
    sample_keep(&watch->writers, &now);
}

void disk_watch_run(void *arg) {
    DiskWatch *watch = arg;
    while (!fiber_cancelled()) {
        if (!watch->wanted) {
            cond_wait(&watch->changed, NO_DEADLINE, IGNORE_ERROR);
            continue;
        }
        int64_t began_ms = own_cpu_ms();
        inspect(watch);
        int64_t busy_ms = own_cpu_ms() - began_ms;
        watch->routine = deadline_in(max_int(ROUTINE_MS, busy_ms * ROUTINE_REST_FACTOR));
        watch->wanted = watch->urgent =
            watch->used_bytes + watch->grown_bytes > ceiling_bytes(watch);
        cond_wake_all(&watch->changed);
        fiber_sleep(busy_ms * REST_FACTOR, IGNORE_ERROR);
    }
    sample_free(&watch->writers);
}
