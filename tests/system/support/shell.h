/*
 * Plain, blocking helpers for system tests. All that they return lives until the test ends, and
 * each fails the test if it cannot do its job.
 */
#pragma once

#include "common/base/clock.h"
#include "common/base/json.h"
#include "common/io/process.h"

#include <criterion/criterion.h>

#define PATIENCE_MS MINUTE_MS

/* Polls until `condition` holds, and fails the test if that takes too long. */
#define WAIT_UNTIL(condition)                                                                   \
    for (Deadline patience_ = deadline_in(PATIENCE_MS); !(condition); poll_back_off(patience_)) \
    cr_assert(deadline_left_ms(patience_) > 0, "gave up waiting for %s", #condition)
void poll_pause(void);
/* Pauses for longer as a wait goes on, since many conditions start a program to find out. */
void poll_back_off(Deadline patience);

#define EXPECT_TEXT(actual, expected) expect_text((actual), (expected), true, __FILE__, __LINE__)
#define EXPECT_HAS(actual, part) expect_text((actual), (part), false, __FILE__, __LINE__)
void expect_text(const char *actual, const char *expected, bool whole, const char *file, int line);

extern Arena test_arena;
#define fmt(...) arena_printf(&test_arena, __VA_ARGS__)
/* Takes a reference, to release when the test ends. */
json_t *keep(json_t *value);
const char *dump(const json_t *value);

/* The test's own folder, which only its owner may enter, as with mktemp. It is in
 * SCRATCH_PARENT if that is set, or else in /dev/shm if that has room, or else in /tmp. */
const char *scratch(void);
const char *scratch_parent(void);
/* The path of one of Outboard's programs: beside this one, or else in PROGRAMS_FOLDER. */
const char *program(const char *name);

typedef struct {
    int status;
    const char *out; /* stdout and stderr together, without trailing white space */
} Ran;

/* Runs a bash script in the scratch folder, with a bare environment and a git identity. */
Ran sh_try(const char *script);
/* The same for one that must succeed. Returns its output. */
const char *sh(const char *script);

/* A process that runs beside the test, and is sent SIGTERM if the test dies. */
typedef struct {
    pid_t pid;
    const char *log; /* the file that has its stdout and stderr */
    bool ended;
    int status;
} Background;

/* `env` is added to the bare environment. It is stopped when the test ends, if not before. */
Background *background_start(Strings argv, Strings env);
bool background_running(Background *process);
/* Waits for its first line of output, such as a server's URL. */
const char *background_first_line(Background *process);
/* Sends a signal, unless it is 0, and waits. Returns the status as a shell would. */
int background_stop(Background *process, int signal_number);

/* A file's content, or "" if there is none. */
const char *slurp(const char *path);

/* Stops what still runs and removes the scratch folder. */
void shell_clean_up(void);
