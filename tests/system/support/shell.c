#include "tests/system/support/shell.h"

#include "common/io/child.h"
#include "common/io/file.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SCRATCH_ROOM_BYTES (6ULL << 30)
#define PAUSE_MIN_MS 10
#define PAUSE_MAX_MS 100

Arena test_arena;
static ARRAY(json_t *) kept;
static ARRAY(Background *) started;
static const char *scratch_folder;

static void pause_for(int64_t ms) {
    nanosleep(&(struct timespec){.tv_nsec = ms * 1000000}, NULL);
}

void poll_pause(void) {
    pause_for(PAUSE_MIN_MS);
}

void poll_back_off(Deadline patience) {
    int64_t pause_ms = PAUSE_MIN_MS + (PATIENCE_MS - deadline_left_ms(patience)) / 10;
    pause_for(pause_ms < PAUSE_MAX_MS ? pause_ms : PAUSE_MAX_MS);
}

void expect_text(const char *actual, const char *expected, bool whole, const char *file, int line) {
    bool matches =
        actual && (whole ? text_equal(actual, expected) : strstr(actual, expected) != NULL);
    cr_expect(matches, "%s:%d: expected %s\n%.2000s\nbut got\n%.2000s", file, line,
              whole ? "exactly" : "to find", expected, actual ? actual : "nothing");
}

json_t *keep(json_t *value) {
    *ARRAY_PUSH(&test_arena, &kept) = value;
    return value;
}

const char *dump(const json_t *value) {
    return value ? json_dump_in(&test_arena, value).data : "nothing";
}

/* A stack writes and syncs thousands of small files, which costs far less in memory. */
const char *scratch_parent(void) {
    const char *chosen = getenv("SCRATCH_PARENT");
    if (!text_empty(chosen)) {
        return chosen;
    }
    struct statvfs memory;
    bool usable = statvfs("/dev/shm", &memory) == 0 && !(memory.f_flag & (ST_NOEXEC | ST_RDONLY)) &&
                  memory.f_bavail * memory.f_frsize >= SCRATCH_ROOM_BYTES;
    return usable ? "/dev/shm" : "/tmp";
}

const char *scratch(void) {
    if (!scratch_folder) {
        scratch_folder = mkdtemp((char *)fmt("%s/outboard-test-XXXXXX", scratch_parent()));
        cr_assert(scratch_folder);
    }
    return scratch_folder;
}

const char *program(const char *name) {
    const char *chosen = getenv("PROGRAMS_FOLDER");
    if (chosen) {
        return fmt("%s/%s", chosen, name);
    }
    return program_sibling(name, &test_arena);
}

const char *slurp(const char *path) {
    SCOPED(Buf) content = {0};
    file_read(path, &content, IGNORE_ERROR);
    return arena_text(&test_arena, buf_slice(&content));
}

Background *background_start(Strings argv, Strings env) {
    Background *process = arena_alloc(&test_arena, sizeof(Background));
    process->log = fmt("%s/output-%zu.log", scratch(), started.count);
    SCOPED(Fd) log = open(process->log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    const char *path = program_find(argv.items[0], &test_arena);
    cr_assert(log >= 0 && path, "cannot start %s", argv.items[0]);

    ProcessSpec spec = {.cwd = scratch(), .fds = {0, log, log}, .orphan_signal = SIGTERM};
    strings_extend(&test_arena, &spec.argv, argv);
    strings_extend(&test_arena, &spec.env, env);
    strings_extend(&test_arena, &spec.env,
                   STRINGS(fmt("HOME=%s", scratch()), "LANG=C.UTF-8", "GIT_CONFIG_NOSYSTEM=1",
                           "GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@localhost",
                           "GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@localhost"));
    env_inherit(&test_arena, &spec.env, STRINGS("PATH", "LD_LIBRARY_PATH", "UBSAN_OPTIONS"));
    strings_add(&test_arena, &spec.argv, NULL);
    strings_add(&test_arena, &spec.env, NULL);
    pid_t parent = getpid();
    process->pid = fork();
    if (process->pid == 0) {
        child_exec(&spec, path, (char **)spec.argv.items, (char **)spec.env.items, parent, log);
    }
    cr_assert(process->pid > 0);
    *ARRAY_PUSH(&test_arena, &started) = process;
    return process;
}

bool background_running(Background *process) {
    int status = 0;
    if (!process->ended && waitpid(process->pid, &status, WNOHANG) != 0) {
        process->ended = true;
        process->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    }
    return !process->ended;
}

const char *background_first_line(Background *process) {
    WAIT_UNTIL(strchr(slurp(process->log), '\n') || !background_running(process));
    cr_assert(background_running(process), "it ended, saying: %s", slurp(process->log));
    return arena_text(&test_arena, slice_first_line(slice_of(slurp(process->log))));
}

int background_stop(Background *process, int signal_number) {
    if (background_running(process)) {
        kill(process->pid, signal_number);
    }
    for (Deadline patience = deadline_in(2 * PATIENCE_MS); background_running(process);
         poll_pause()) {
        if (deadline_left_ms(patience) == 0) {
            kill(process->pid, SIGKILL);
        }
    }
    return process->status;
}

/* ASan prints this once in every program that uses fibers. */
static const char *without_asan_notice(Slice output) {
    SCOPED(Buf) text = {0};
    while (output.len) {
        Slice line = slice_split(&output, '\n');
        if (!slice_contains(line, S("ASan doesn't fully support makecontext"))) {
            buf_printf(&text, "%.*s\n", SLICE_ARG(line));
        }
    }
    while (text.len && strchr(" \r\n", text.data[text.len - 1])) {
        buf_truncate(&text, text.len - 1);
    }
    return arena_text(&test_arena, buf_slice(&text));
}

Ran sh_try(const char *script) {
    Background *shell =
        background_start(STRINGS("bash", "-e", "-o", "pipefail", "-c", script), (Strings){0});
    int status = background_stop(shell, 0);
    const char *out = without_asan_notice(slice_of(slurp(shell->log)));
    cr_expect(!strstr(out, "Sanitizer") && !strstr(out, "runtime error:"), "%s", out);
    return (Ran){status, out};
}

const char *sh(const char *script) {
    Ran ran = sh_try(script);
    cr_assert(ran.status == 0, "exit code %d from: %s\n%s", ran.status, script, ran.out);
    return ran.out;
}

void shell_clean_up(void) {
    for (size_t i = started.count; i-- > 0;) {
        background_stop(started.items[i], SIGTERM);
    }
    if (scratch_folder) {
        path_remove(scratch_folder, IGNORE_ERROR);
    }
    EACH (value, kept) {
        json_decref(*value);
    }
    arena_free(&test_arena);
}
