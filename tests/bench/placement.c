/* What a round of placement costs beside few live sandboxes, and beside many. */
#include "tests/bench/footprint.h"
#include "tests/system/support/fleet.h"
#include "tests/system/support/history.h"

#include <stdio.h>
#include <unistd.h>

#define ROUNDS 3
#define IDLE_S 5
#define GRANTS 20

enum {
    ROWS,
    PAGES,
    STATEMENTS_MS,
    SCHEDULER_MS,
    POSTGRES_MS,
    FIGURE_COUNT
};
typedef Samples Figures[FIGURE_COUNT];

static void stay_idle(const char *session) {
    sleep(IDLE_S);
}

static void wake_and_sleep(const char *session) {
    for (int i = 0; i < GRANTS; i++) {
        exec_ok(session, "true");
        run_result(session_do(session, "hibernate", "{}"));
    }
}

/* The figures are for one of `count`, or for one round if that is 0. */
static void measure(void (*work)(const char *), const char *session, int count, Figures out) {
    sql("SELECT pg_stat_statements_reset()");
    double scheduler_ms = footprint_of(STRINGS("scheduler-1")).cpu_ms;
    double postgres_ms = footprint_of(STRINGS("postgres")).cpu_ms;
    work(session);
    scheduler_ms = footprint_of(STRINGS("scheduler-1")).cpu_ms - scheduler_ms;
    postgres_ms = footprint_of(STRINGS("postgres")).cpu_ms - postgres_ms;
    Slice sums = slice_of(sql(
        "SELECT max(calls), sum(rows), sum(shared_blks_hit + shared_blks_read),"
        " sum(total_exec_time) FROM pg_stat_statements WHERE query ~ 'berth_counts|placement'"));
    double rounds = strtod(slice_split(&sums, '|').data, NULL);
    double divisor = count ? count : rounds;
    for (int figure = ROWS; figure <= STATEMENTS_MS; figure++) {
        sample_add(&out[figure], strtod(slice_split(&sums, '|').data, NULL) / divisor);
    }
    sample_add(&out[SCHEDULER_MS], scheduler_ms / divisor);
    sample_add(&out[POSTGRES_MS], postgres_ms / divisor);
}

static void show(const char *what, int sandboxes, Figures figures) {
    printf("%s beside %5d: %.0f rows, %.0f pages, %.2f ms in placement's statements; "
           "all CPU: scheduler %.1f ms, Postgres %.1f ms\n",
           what, sandboxes, percentile(figures[ROWS], 0.5), percentile(figures[PAGES], 0.5),
           percentile(figures[STATEMENTS_MS], 0.5), percentile(figures[SCHEDULER_MS], 0.5),
           percentile(figures[POSTGRES_MS], 0.5));
}

SYSTEM_TEST(placement, cost) {
    static const int SIZES[] = {100, 10000};
    stack_up_counting(NOTHING);
    const char *session = session_new("{}");
    wake_and_sleep(session);
    Figures idle[COUNT_OF(SIZES)] = {0};
    Figures granting[COUNT_OF(SIZES)] = {0};
    for (size_t i = 0; i < ROUNDS * COUNT_OF(SIZES); i++) {
        size_t size = i % COUNT_OF(SIZES);
        fleet_set(SIZES[size]);
        measure(stay_idle, session, 0, idle[size]);
        measure(wake_and_sleep, session, GRANTS, granting[size]);
    }
    for (size_t size = 0; size < COUNT_OF(SIZES); size++) {
        show("an idle round", SIZES[size], idle[size]);
        show("a grant, with its wake, command and sleep,", SIZES[size], granting[size]);
    }
    printf("load average %.0f\n", load_average());
}
