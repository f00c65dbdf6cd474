/*
 * Counters, gauges and histograms, in Prometheus's text format.
 *
 * A Metric is a static variable beside the code that it measures, and is listed from its first
 * use; adding 0 lists a series early. Updates never wait, and allocate only for a new series. They
 * are for the loop's thread alone.
 *
 * Label values must come from a small, fixed set: never an id, or text from outside.
 */
#pragma once

#include "common/base/buf.h"
#include "common/base/list.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"
#define METRIC_LABELS_MAX 3
#define METRIC_BOUNDS_MAX 14
/* A metric has at most this many series. Updates to any further ones are dropped. */
#define METRIC_SERIES_MAX 1024

typedef enum {
    METRIC_COUNTER,
    METRIC_GAUGE,
    METRIC_HISTOGRAM,
} MetricType;

typedef struct {
    MetricType type;
    const char *name;
    const char *help; /* It is one line, without a backslash. */
    const char *labels[METRIC_LABELS_MAX];
    double bounds[METRIC_BOUNDS_MAX]; /* A histogram's bounds are positive and rising. */
    /* The rest is private. */
    List series;
    ListNode node;
} Metric;

/* There is one value for each of the metric's labels. They are copied. */
typedef struct {
    const char *values[METRIC_LABELS_MAX];
} Labels;
#define LABELS(...) ((Labels){{__VA_ARGS__}})
#define NO_LABELS LABELS(NULL)

void metric_add(Metric *metric, Labels labels, double amount);
void metric_set(Metric *metric, Labels labels, double value);
void metric_observe(Metric *histogram, Labels labels, double value);

/* Monotonic seconds, fine enough to time a commit. */
double metric_clock(void);

/* Appends every metric that has been used. */
void metrics_write(Buf *out);

/* These give the process_* series. The first notes the time at which the process started. */
void usage_begin(void);
/* The second brings the other series up to date for a scrape, and may wait. */
void usage_sample(void);
