#include "common/metrics/usage.h"

#include "common/base/clock.h"
#include "common/io/file.h"
#include "common/metrics/metrics.h"

#include <sys/resource.h>
#include <unistd.h>

static Metric start_time = {METRIC_GAUGE, "process_start_time_seconds",
                            "When the process started, in seconds since 1970."};
static Metric cpu = {METRIC_COUNTER, "process_cpu_seconds_total", "User and system CPU time."};
static Metric resident = {METRIC_GAUGE, "process_resident_memory_bytes", "Resident memory."};
static Metric open_fds = {METRIC_GAUGE, "process_open_fds", "Open file descriptors."};
static Metric max_fds = {METRIC_GAUGE, "process_max_fds", "The limit on open file descriptors."};

void usage_begin(void) {
    metric_set(&start_time, NO_LABELS, (double)clock_now_ms() / SECOND_MS);
}

static double seconds_of(struct timeval time) {
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static void sample_memory(void) {
    SCOPED(Buf) statm = {.limit = KIB};
    file_read("/proc/self/statm", &statm, IGNORE_ERROR);
    Slice rest = buf_slice(&statm);
    slice_split(&rest, ' '); /* the virtual size */
    int64_t pages = 0;
    if (slice_to_int(slice_split(&rest, ' '), &pages)) {
        metric_set(&resident, NO_LABELS, (double)(pages * sysconf(_SC_PAGESIZE)));
    }
}

static void sample_descriptors(void) {
    SCOPED(Arena) arena = {0};
    Strings names = {0};
    if (folder_list("/proc/self/fd", &arena, &names, IGNORE_ERROR)) {
        metric_set(&open_fds, NO_LABELS, (double)names.count - 1); /* one was the listing's */
    }
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        metric_set(&max_fds, NO_LABELS, (double)limit.rlim_cur);
    }
}

void usage_sample(void) {
    struct rusage usage;
    if (getrusage(RUSAGE_SELF, &usage) == 0) {
        metric_set(&cpu, NO_LABELS, seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime));
    }
    sample_memory();
    sample_descriptors();
}
