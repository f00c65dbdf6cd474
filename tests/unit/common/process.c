#include "common/io/process.h"
#include "tests/unit/support/check.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

static bool shell(const char *script, Slice input, int64_t ms, ProcessOutput *output) {
    ProcessSpec spec = {STRINGS("sh", "-c", script), STRINGS("PATH=/usr/bin:/bin")};
    return process_run(&spec, input, deadline_in(ms), output, problem);
}

TEST(process, gives_bytes_and_the_exit_status) {
    SCOPED(ProcessOutput) output = {0};
    CHECK(shell("printf 'a\\0b\\377'; echo oops >&2; exit 3", S(""), MINUTE_MS, &output));
    CHECK_TEXT(output.out, S("a\0b\377"));
    CHECK_TEXT(output.err, "oops\n");
    CHECK_INT(output.status, 3);
    CHECK(shell("kill -9 $$", S(""), MINUTE_MS, &output));
    CHECK_INT(output.status, 128 + SIGKILL);
}

TEST(process, passes_more_than_a_pipe_holds_both_ways) {
    SCOPED(ProcessOutput) output = {0};
    const char *input = repeated("0123456789abcde\n", 40000);
    CHECK(shell("cat", slice_of(input), MINUTE_MS, &output));
    CHECK_TEXT(output.out, input);
}

TEST(process, inherits_no_input_variable_or_descriptor) {
    setenv("UNIT_SECRET", "hidden", true);
    CHECK(dup2(STDERR_FILENO, 77) == 77);
    SCOPED(ProcessOutput) output = {0};
    CHECK(
        shell("cat; echo \"[$UNIT_SECRET]\"; test -e /proc/self/fd/77", S(""), MINUTE_MS, &output));
    CHECK_TEXT(output.out, "[]\n");
    CHECK_INT(output.status, 1);
}

TEST(process, bounds_what_it_keeps) {
    SCOPED(ProcessOutput) output = {.out.limit = KIB};
    CHECK(shell("seq 100000 >&2", S(""), MINUTE_MS, &output));
    CHECK(output.err.len <= 16 * KIB && slice_ends_with(buf_slice(&output.err), S("\n100000\n")));
    CHECK_FAILS(shell("yes", S(""), MINUTE_MS, &output), ERR_TOO_LARGE, "printed too much");
}

TEST(process, ends_at_its_deadline_or_on_cancellation) {
    SCOPED(ProcessOutput) output = {0};
    CHECK_FAILS(shell("exec sleep 600", S(""), 20, &output), ERR_TIMEOUT, "sh");
    fiber_cancel(fiber_current());
    CHECK_FAILS(shell("exec sleep 600", S(""), HOUR_MS, &output), ERR_CANCELLED, "sh");
}

TEST(process, a_stopped_child_is_reaped) {
    OWNED(Process) process = process_start(&(ProcessSpec){STRINGS("sleep", "600")}, problem);
    CHECK(process && process_running(process));
    CHECK_INT(process_stop(process, SIGTERM, MINUTE_MS), 128 + SIGTERM);
    CHECK(kill(process_id(process), 0) != 0 && errno == ESRCH);
}

TEST(process, says_why_it_cannot_start) {
    CHECK_FAILS(process_start(&(ProcessSpec){STRINGS("no-such-program")}, problem), ERR_NOT_FOUND,
                "no-such-program is not installed");
    CHECK_FAILS(process_start(&(ProcessSpec){STRINGS("sh"), .cwd = "/no/such/folder"}, problem),
                ERR_NOT_FOUND, "cannot start");
}

TEST(process, too_few_descriptors_are_a_passing_failure_wherever_they_run_out) {
    struct rlimit before;
    CHECK(getrlimit(RLIMIT_NOFILE, &before) == 0);
    for (rlim_t limit = PROCESS_FDS_MAX + 1;; limit++) {
        SCOPED(ProcessOutput) output = {0};
        CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit, before.rlim_max}) == 0);
        bool ran = shell("echo ran", S(""), MINUTE_MS, &output);
        CHECK(setrlimit(RLIMIT_NOFILE, &before) == 0);
        if (ran) {
            CHECK_TEXT(output.out, "ran\n");
            break;
        }
        CHECK(problem->transient);
        CHECK_HAS(problem->message, "Too many open files");
    }
}
