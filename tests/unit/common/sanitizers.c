/* Planted faults, to show that the sanitizers see through fibers and that a report is fatal. */
#include "common/io/fiber.h"
#include "common/io/file.h"
#include "tests/unit/support/check.h"

#if defined(__SANITIZE_ADDRESS__)

#include <limits.h>
#include <sanitizer/lsan_interface.h>
#include <sys/wait.h>
#include <unistd.h>

static int overrun_after_a_yield(void *arg) {
    char bytes[8] = {0};
    char *volatile start = bytes;
    fiber_sleep(1, IGNORE_ERROR);
    start[sizeof bytes] = 1;
    return 0;
}

static int overrun_in_an_arena(void *arg) {
    SCOPED(Arena) arena = {0};
    char *volatile first = arena_alloc(&arena, 16);
    arena_alloc(&arena, 16);
    first[16] = 1;
    return 0;
}

static int overflow(void *arg) {
    volatile int number = INT_MAX;
    number = number + 1;
    return 0;
}

static int leak(void *arg) {
    for (int i = 0; i < 100; i++) {
        mem_alloc(64);
    }
    return __lsan_do_recoverable_leak_check();
}

static void check_fatal(int (*fault)(void *arg), const char *words) {
    int ends[2];
    CHECK(pipe(ends) == 0);
    pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDERR_FILENO);
        _exit(fiber_run(fault, NULL));
    }
    close(ends[1]);
    SCOPED(Fd) pipe_end = ends[0];
    SCOPED(Buf) report = {0};
    for (size_t before = SIZE_MAX; report.len != before;) {
        before = report.len;
        CHECK(fd_read(pipe_end, &report, 64 * KIB, problem));
    }
    int status = 0;
    CHECK(waitpid(child, &status, 0) == child && status != 0);
    CHECK_HAS(report, words);
}

Test(sanitizers, catch_a_stack_overrun_after_a_yield) {
    check_fatal(overrun_after_a_yield, "stack-buffer-overflow");
}

Test(sanitizers, catch_an_overrun_in_an_arena) {
    check_fatal(overrun_in_an_arena, "use-after-poison");
}

Test(sanitizers, stop_at_undefined_behaviour) {
    check_fatal(overflow, "signed integer overflow");
}

Test(sanitizers, find_a_leak_on_a_fiber) {
    check_fatal(leak, "detected memory leaks");
}

#endif
