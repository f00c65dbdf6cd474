#include "tests/bench/footprint.h"

#include "common/io/file.h"

#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double mib_after(const char *text, const char *label) {
    const char *line = strstr(text, label);
    return line ? strtod(line + strlen(label), NULL) / KIB : 0;
}

double process_cpu_ms(pid_t pid) {
    clockid_t clock = 0;
    struct timespec used = {0};
    if (clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &used) == 0) {
        return (double)used.tv_sec * 1e3 + (double)used.tv_nsec / 1e6;
    }
    return 0;
}

static void add_process(Footprint *sum, pid_t pid) {
    sum->cpu_ms += process_cpu_ms(pid);
    const char *memory = slurp(fmt("/proc/%d/smaps_rollup", pid));
    sum->pss_mib += mib_after(memory, "Pss:");
    sum->own_mib += mib_after(memory, "Pss_Anon:");
    SCOPED(Arena) arena = {0};
    Strings descriptors = {0};
    folder_list(fmt("/proc/%d/fd", pid), &arena, &descriptors, IGNORE_ERROR);
    sum->descriptors += (int)descriptors.count;
}

static void add_offspring(Footprint *sum, pid_t ancestor) {
    ARRAY(pid_t) family = {0};
    *ARRAY_PUSH(&test_arena, &family) = ancestor;
    for (size_t i = 0; i < family.count; i++) {
        pid_t pid = family.items[i];
        Slice children = slice_of(slurp(fmt("/proc/%1$d/task/%1$d/children", pid)));
        for (int64_t child = 0; slice_to_int(slice_split(&children, ' '), &child);) {
            add_process(sum, (pid_t)child);
            *ARRAY_PUSH(&test_arena, &family) = (pid_t)child;
        }
        /* The time of those that have ended is in the 16th and 17th fields. */
        Slice fields = slice_of(slurp(fmt("/proc/%d/stat", pid)));
        for (int field = 1; field <= 17 && fields.len; field++) {
            double ticks = strtod(slice_split(&fields, ' ').data, NULL);
            sum->cpu_ms += field >= 16 ? ticks * 1e3 / (double)sysconf(_SC_CLK_TCK) : 0;
        }
    }
}

Footprint footprint_of(Strings children) {
    Footprint sum = {0};
    EACH (child, children) {
        pid_t pid = stack_pid(*child);
        cr_assert(pid, "%s is not running", *child);
        add_process(&sum, pid);
        if (text_equal(*child, "postgres")) {
            add_offspring(&sum, pid);
        }
    }
    return sum;
}

double stack_cpu_ms(void) {
    Footprint sum = {0};
    add_offspring(&sum, stack.up->pid);
    return sum.cpu_ms;
}

void footprints_print(const char *title, int seconds) {
    Strings rows[] = {STRINGS("gateway-1"),
                      STRINGS("scheduler-1"),
                      STRINGS("driver-1"),
                      STRINGS("github-1"),
                      SERVICES,
                      STRINGS("postgres"),
                      STRINGS("redis")};
    Footprint before[COUNT_OF(rows)];
    double began_ms[COUNT_OF(rows)];
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        before[i] = footprint_of(rows[i]);
        began_ms[i] = now_ms();
    }
    sleep((unsigned)seconds);
    printf("%s, for %d s\n", title, seconds);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        Footprint after = footprint_of(rows[i]);
        printf("  %-14s %6.1f MiB PSS, %6.1f of it anonymous; %5d descriptors; %6.2f%% of a core\n",
               rows[i].count > 1 ? "the four" : rows[i].items[0], after.pss_mib, after.own_mib,
               after.descriptors,
               100 * (after.cpu_ms - before[i].cpu_ms) / (now_ms() - began_ms[i]));
    }
    fflush(stdout);
}
