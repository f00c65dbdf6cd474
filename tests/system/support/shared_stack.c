#include "tests/system/support/shared_stack.h"

#include "common/io/file.h"
#include "tests/system/support/api.h"
#include "tests/system/support/transcript.h"

#include <criterion/hooks.h>
#include <criterion/stats.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* Each test is a process of its own, so this variable tells them where the run keeps its stack. */
#define FOLDER_VARIABLE "SHARED_STACK_FOLDER"

/* The runner holds the lock on `running`, so the stack stops even if the runner is killed. */
#define KEEP_STACK \
    "\"$@\" & up=$!; flock running true; kill $up; wait $up; echo $? >exited; mv exited status"

static Fd running = -1;
static const char *own_user;
static size_t log_start;

static const char *path_of(const char *name) {
    return fmt("%s/%s", getenv(FOLDER_VARIABLE), name);
}

static int lock(const char *name) {
    int fd = open(path_of(name), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    REQUIRE(fd >= 0 && flock(fd, LOCK_EX) == 0);
    return fd;
}

ReportHook(PRE_ALL)(struct criterion_test_set *tests) {
    const char *folder = mkdtemp((char *)fmt("%s/outboard-shared-XXXXXX", scratch_parent()));
    REQUIRE(folder);
    setenv(FOLDER_VARIABLE, folder, true);
    running = lock("running");
}

static bool stops_cleanly(void) {
    Deadline patience = deadline_in(2 * PATIENCE_MS);
    while (!path_stat(path_of("status"), NULL) && deadline_left_ms(patience)) {
        poll_pause();
    }
    return text_equal(slurp(path_of("status")), "0\n") && !sign_of_bug(slurp(path_of("log")));
}

ReportHook(POST_ALL)(struct criterion_global_stats *stats) {
    flock(running, LOCK_UN);
    if (path_stat(path_of("log"), NULL) && !stops_cleanly()) {
        fprintf(stderr, "The shared stack did not stop cleanly.\n");
        print_end_of_log(path_of("log"));
        stats->tests_failed++;
    }
    path_remove(getenv(FOLDER_VARIABLE), IGNORE_ERROR);
    arena_free(&test_arena);
}

/* It is nobody's child, since it must outlast the test that starts it. */
static void start_once(void) {
    SCOPED(Fd) starting = lock("starting");
    if (path_stat(path_of("log"), NULL)) {
        return;
    }
    stack_seed(path_of("data"));
    Strings env =
        stack_env(STRINGS(fmt("HOME=%s", path_of("")), fmt("OUTBOARD_DATA_DIR=%s", path_of("data")),
                          fmt("OUTBOARD_LOCAL_REPOS=%s", scratch_parent())));
    SCOPED(Buf) variables = {0};
    EACH (variable, env) {
        shell_quote(&variables, slice_of(*variable));
        buf_add_byte(&variables, ' ');
    }
    sh(fmt("cd '%s'; : >log; setsid -f env %s bash -c '" KEEP_STACK "' - '%s' up"
           " --listen 127.0.0.1:0 &>>log",
           path_of(""), buf_text(&variables), program("outboard")));
}

/* Its sandboxes would otherwise go on running beside all the later tests. */
static void leave(void) {
    const char *own = fmt("SELECT id FROM sessions WHERE created_by = '%s'", own_user);
    stack.leave_shared = NULL;
    for (Slice ids = slice_of(sql(fmt("%s AND archived_at IS NULL", own))); ids.len;) {
        run_wait(session_do(arena_text(&test_arena, slice_split(&ids, '\n')), "archive", "{}"));
    }
    transcript_add_logged_events(own);
    const char *sign = sign_of_bug(slurp(path_of("log")) + log_start);
    cr_assert(!sign, "the log has \"%s\"", sign);
}

void stack_share(void) {
    if (stack.variables.count) {
        stack_up(NOTHING, NOTHING);
        return;
    }
    start_once();
    stack.log = path_of("log");
    WAIT_UNTIL(strstr(slurp(stack.log), "Outboard is up"));
    log_start = strlen(slurp(stack.log));
    stack_read_addresses(path_of("data"));
    Response key = api("POST", "/v1/keys", "{\"name\": \"test\", \"role\": \"admin\"}");
    cr_assert(key.status == 201, "the shared stack made no key");
    stack.token = json_text_at(key.json, "token");
    own_user = json_text_at(key.json, "user");
    stack.leave_shared = leave;
}
