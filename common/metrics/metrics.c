#include "common/metrics/metrics.h"

#include "common/base/clock.h"
#include "common/io/file.h"

#include <inttypes.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

/* Whole numbers come out exactly, up to 10^15. */
#define NUMBER "%.15g"

typedef struct {
    ListNode node;
    char *labels[METRIC_LABELS_MAX];
    double value;                          /* In a histogram, this is the sum. */
    int64_t counts[METRIC_BOUNDS_MAX + 1]; /* They are not cumulative, and the last is for +Inf. */
} Series;

static List registry;

static size_t label_count(const Metric *metric) {
    size_t count = 0;
    while (count < METRIC_LABELS_MAX && metric->labels[count]) {
        count++;
    }
    return count;
}

static bool has_labels(const Series *series, Labels labels, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!text_equal(series->labels[i], labels.values[i])) {
            return false;
        }
    }
    return true;
}

/* Returns NULL if there would be too many. */
static Series *series_of(Metric *metric, Labels labels) {
    size_t count = label_count(metric);
    LIST_EACH (series, &metric->series, Series, node) {
        if (has_labels(series, labels, count)) {
            return series;
        }
    }
    if (metric->series.count == METRIC_SERIES_MAX) {
        return NULL;
    }
    if (metric->series.count == 0) {
        list_append(&registry, &metric->node);
    }
    Series *series = NEW(Series);
    for (size_t i = 0; i < count; i++) {
        REQUIRE(labels.values[i]);
        series->labels[i] = mem_strdup(labels.values[i]);
    }
    list_append(&metric->series, &series->node);
    return series;
}

void metric_add(Metric *metric, Labels labels, double amount) {
    Series *series = series_of(metric, labels);
    if (series) {
        series->value += amount;
    }
}

void metric_set(Metric *metric, Labels labels, double value) {
    Series *series = series_of(metric, labels);
    if (series) {
        series->value = value;
    }
}

static bool has_bound(const Metric *histogram, size_t bucket) {
    return bucket < METRIC_BOUNDS_MAX && histogram->bounds[bucket] > 0;
}

void metric_observe(Metric *histogram, Labels labels, double value) {
    Series *series = series_of(histogram, labels);
    size_t bucket = 0;
    while (has_bound(histogram, bucket) && value > histogram->bounds[bucket]) {
        bucket++;
    }
    if (series) {
        series->counts[has_bound(histogram, bucket) ? bucket : METRIC_BOUNDS_MAX]++;
        series->value += value;
    }
}

double metric_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void write_label(Buf *out, bool first, const char *name, const char *value) {
    buf_printf(out, "%c%s=\"", first ? '{' : ',', name);
    for (const char *at = value; *at; at++) {
        if (*at == '\n') {
            buf_add(out, S("\\n"));
            continue;
        }
        if (*at == '"' || *at == '\\') {
            buf_add_byte(out, '\\');
        }
        buf_add_byte(out, *at);
    }
    buf_add_byte(out, '"');
}

/* All of a sample's line but its value. `bound` is NULL unless it is a bucket's. */
static void write_name(Buf *out, const Metric *metric, const Series *series, const char *suffix,
                       const char *bound) {
    size_t count = label_count(metric);
    buf_printf(out, "%s%s", metric->name, suffix);
    for (size_t i = 0; i < count; i++) {
        write_label(out, i == 0, metric->labels[i], series->labels[i]);
    }
    if (bound) {
        write_label(out, count == 0, "le", bound);
    }
    buf_add_text(out, count || bound ? "} " : " ");
}

static void write_histogram(Buf *out, const Metric *metric, const Series *series) {
    int64_t count = 0;
    for (size_t i = 0; has_bound(metric, i); i++) {
        char bound[32];
        snprintf(bound, sizeof bound, NUMBER, metric->bounds[i]);
        count += series->counts[i];
        write_name(out, metric, series, "_bucket", bound);
        buf_printf(out, "%" PRId64 "\n", count);
    }
    count += series->counts[METRIC_BOUNDS_MAX];
    write_name(out, metric, series, "_bucket", "+Inf");
    buf_printf(out, "%" PRId64 "\n", count);
    write_name(out, metric, series, "_sum", NULL);
    buf_printf(out, NUMBER "\n", series->value);
    write_name(out, metric, series, "_count", NULL);
    buf_printf(out, "%" PRId64 "\n", count);
}

void metrics_write(Buf *out) {
    static const char *const TYPE_NAMES[] = {"counter", "gauge", "histogram"};
    LIST_EACH (metric, &registry, Metric, node) {
        buf_printf(out, "# HELP %s %s\n", metric->name, metric->help);
        buf_printf(out, "# TYPE %s %s\n", metric->name, TYPE_NAMES[metric->type]);
        LIST_EACH (series, &metric->series, Series, node) {
            if (metric->type == METRIC_HISTOGRAM) {
                write_histogram(out, metric, series);
            } else {
                write_name(out, metric, series, "", NULL);
                buf_printf(out, NUMBER "\n", series->value);
            }
        }
    }
}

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
    slice_split(&rest, ' '); /* This skips the virtual size. */
    int64_t pages = 0;
    if (slice_to_int(slice_split(&rest, ' '), &pages)) {
        metric_set(&resident, NO_LABELS, (double)(pages * sysconf(_SC_PAGESIZE)));
    }
}

static void sample_descriptors(void) {
    SCOPED(Arena) arena = {0};
    Strings names = {0};
    if (folder_list("/proc/self/fd", &arena, &names, IGNORE_ERROR)) {
        metric_set(&open_fds, NO_LABELS, (double)names.count - 1); /* One was the listing's. */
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
