#include "common/metrics/metrics.h"

#include <inttypes.h>
#include <time.h>

/* Whole numbers come out exactly, up to 10^15. */
#define NUMBER "%.15g"

typedef struct {
    ListNode node;
    char *labels[METRIC_LABELS_MAX];
    double value;                          /* a histogram's sum */
    int64_t counts[METRIC_BOUNDS_MAX + 1]; /* not cumulative; the last is for +Inf */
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

/* NULL if it would be one too many. */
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
