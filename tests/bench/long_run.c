/* A run of 1,000 steps in a small window: whether its last steps cost more than its first. */
#include "tests/system/support/fake_model.h"
#include "tests/system/support/faults.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STEPS 1000
#define STRETCH 200
#define WINDOW_TOKENS 16000

typedef struct {
    int64_t at_ms;
    double cpu_ms;
    double resident_mib;
} Sample;

static Sample sample(void) {
    pid_t pid = stack_pid("scheduler-1");
    const char *resident = strstr(slurp(fmt("/proc/%d/status", pid)), "RssAnon:");
    return (Sample){clock_monotonic_ms(), strtod(slurp(fmt("/proc/%d/schedstat", pid)), NULL) / 1e6,
                    strtod(resident + strlen("RssAnon:"), NULL) / KIB};
}

SYSTEM_TEST(long_run, time_and_memory) {
    const char *models = fmt("anthropic/stand-in: {window: %d}", WINDOW_TOKENS);
    stack_up(model_configure(model_start(NOTHING), models), NOTHING);
    model_window(WINDOW_TOKENS);
    for (int step = 1; step <= STEPS; step++) {
        model_runs(fmt("echo %d >>steps; seq %d %d", step, step + 1000, step + 1200));
    }
    model_says("Done.");
    const char *session = session_new("{}");
    EventStream *stream = stream_open(session, 0);
    const char *run = message_send(session, "Count");
    stream_until(stream, "message.assistant");
    Sample before = sample();
    for (int step = 1; step <= STEPS; step++) {
        stream_until(stream, "tool.finished");
        if (step % STRETCH == 0) {
            Sample now = sample();
            printf("steps %4d to %4d: %.1f ms each, %.2f ms of it the scheduler's; %.1f MiB\n",
                   step - STRETCH + 1, step, (double)(now.at_ms - before.at_ms) / STRETCH,
                   (now.cpu_ms - before.cpu_ms) / STRETCH, now.resident_mib);
            before = now;
        }
    }
    stream_close(stream);
    run_result(run);
    exec_ok(session, fmt("seq %d | cmp - steps", STEPS));
    printf("%zu compactions\n", count_events(session, "context.compacted"));
}
