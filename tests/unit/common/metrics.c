#include "common/metrics/metrics.h"
#include "tests/unit/support/check.h"

static const char *written(void) {
    SCOPED(Buf) text = {0};
    metrics_write(&text);
    return arena_text(scratch, buf_slice(&text));
}

TEST(metrics, counters_and_gauges_keep_a_value_for_each_set_of_labels) {
    static Metric calls = {METRIC_COUNTER, "calls_total", "Calls.", .labels = {"a", "b"}};
    static Metric level = {METRIC_GAUGE, "level", "A level."};
    CHECK_TEXT(written(), "");
    metric_add(&calls, LABELS("x", "y"), 1);
    metric_add(&calls, LABELS("x", "\"\\\n"), 0);
    metric_add(&calls, LABELS("x", "y"), 123456789012);
    metric_set(&level, NO_LABELS, 7);
    metric_set(&level, NO_LABELS, 1);
    metric_add(&level, NO_LABELS, -1.5);
    CHECK_TEXT(written(), "# HELP calls_total Calls.\n"
                          "# TYPE calls_total counter\n"
                          "calls_total{a=\"x\",b=\"y\"} 123456789013\n"
                          "calls_total{a=\"x\",b=\"\\\"\\\\\\n\"} 0\n"
                          "# HELP level A level.\n"
                          "# TYPE level gauge\n"
                          "level -0.5\n");
}

TEST(metrics, buckets_are_cumulative_and_include_their_bound) {
    static Metric waits = {METRIC_HISTOGRAM, "wait", "Waits.", {"kind"}, {0.1, 2}};
    static Metric bare = {METRIC_HISTOGRAM, "bare", "No labels.", .bounds = {1}};
    metric_observe(&waits, LABELS("k"), 0);
    metric_observe(&waits, LABELS("k"), 2);
    metric_observe(&waits, LABELS("k"), 2.5);
    metric_observe(&bare, NO_LABELS, 3);
    CHECK_TEXT(written(), "# HELP wait Waits.\n"
                          "# TYPE wait histogram\n"
                          "wait_bucket{kind=\"k\",le=\"0.1\"} 1\n"
                          "wait_bucket{kind=\"k\",le=\"2\"} 2\n"
                          "wait_bucket{kind=\"k\",le=\"+Inf\"} 3\n"
                          "wait_sum{kind=\"k\"} 4.5\n"
                          "wait_count{kind=\"k\"} 3\n"
                          "# HELP bare No labels.\n"
                          "# TYPE bare histogram\n"
                          "bare_bucket{le=\"1\"} 0\n"
                          "bare_bucket{le=\"+Inf\"} 1\n"
                          "bare_sum 3\n"
                          "bare_count 1\n");
}

TEST(metrics, series_past_the_limit_are_dropped_and_the_rest_go_on) {
    static Metric many = {METRIC_COUNTER, "many_total", "Many.", .labels = {"n"}};
    for (int n = 0; n < METRIC_SERIES_MAX + 5; n++) {
        metric_add(&many, LABELS(arena_printf(scratch, "%d", n)), 1);
    }
    metric_add(&many, LABELS("0"), 1);
    CHECK_INT(slice_count(slice_of(written()), S("many_total{")), METRIC_SERIES_MAX);
    CHECK_HAS(written(), "many_total{n=\"0\"} 2\n");
}
