#include "tests/bench/race.h"

#include "tests/bench/footprint.h"

#include <stdio.h>

#define ROUNDS 7

/* The guest is a sandbox's first process. */
static double own_cpu_ms(const char *session) {
    return strtod(exec_ok(session, "cat /proc/1/schedstat"), NULL) / 1e6 +
           footprint_of(STRINGS("gateway-1", "driver-1")).cpu_ms;
}

static void run(Entrant *entrant, const char *session) {
    const char *timed =
        fmt("TIMEFORMAT='%%R %%U %%S'; { time %s >/dev/null; } 2>&1", entrant->command);
    double own_ms = own_cpu_ms(session);
    double server_ms = entrant->server ? process_cpu_ms(entrant->server) : 0;
    char *times = (char *)(entrant->in_sandbox ? exec_ok(session, timed) : sh(timed));
    server_ms = entrant->server ? process_cpu_ms(entrant->server) - server_ms : 0;
    own_ms = own_cpu_ms(session) - own_ms;
    sample_add(&entrant->elapsed_ms, strtod(times, &times) * 1e3);
    double client_ms = strtod(times, &times) * 1e3;
    client_ms += strtod(times, NULL) * 1e3;
    sample_add(&entrant->own_cpu_ms, own_ms);
    sample_add(&entrant->all_cpu_ms, own_ms + client_ms + server_ms);
}

/* Leaves the samples in their order. With no divisors, it is the median of the samples. */
static double median_ratio(Samples samples, Samples divisors) {
    Samples ratios = {0};
    for (size_t i = 0; i < samples.count; i++) {
        sample_add(&ratios, samples.items[i] / (divisors.count ? divisors.items[i] : 1));
    }
    return percentile(ratios, 0.5);
}

void race(const char *title, const char *session, Entrant *entrants, size_t count) {
    for (size_t i = 0; i < ROUNDS * count; i++) {
        run(&entrants[i % count], session);
    }
    printf("%s, at a load average of %.0f\n", title, load_average());
    for (const Entrant *one = entrants; one < entrants + count; one++) {
        printf("  %-9s %5.0f ms; CPU %5.0f ms, of which Outboard's %5.0f\n", one->name,
               median_ratio(one->elapsed_ms, (Samples){0}),
               median_ratio(one->all_cpu_ms, (Samples){0}),
               median_ratio(one->own_cpu_ms, (Samples){0}));
        for (const Entrant *other = entrants; other < one; other++) {
            printf("    to %s: time %.2f, CPU %.2f", other->name,
                   median_ratio(one->elapsed_ms, other->elapsed_ms),
                   median_ratio(one->all_cpu_ms, other->all_cpu_ms));
            if (other > entrants) {
                printf(", Outboard's CPU %.2f", median_ratio(one->own_cpu_ms, other->own_cpu_ms));
            }
            puts("");
        }
    }
    fflush(stdout);
}
