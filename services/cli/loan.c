#include "services/cli/loan.h"

#include "common/io/file.h"
#include "services/cli/terminal.h"

#include <fcntl.h>
#include <sys/file.h>

#define STARTING_MS MINUTE_MS
#define POLL_MS 100
/* What one environment variable can hold, with room to spare. */
#define REPO_LIST_MAX_BYTES (64 * KIB)

static bool permit_repos(const Settings *settings, const char *named, Arena *arena, Error *err) {
    const char *path = path_join(arena, settings->data_dir, "local-repos");
    SCOPED(Buf) before = {0};
    SCOPED(Buf) list = {.limit = REPO_LIST_MAX_BYTES};
    file_read(path, &before, IGNORE_ERROR);
    buf_add_text(&list, named);
    for (Slice rest = slice_trim(buf_slice(&before)); rest.len;) {
        Slice repo = slice_split(&rest, ':');
        if (!slice_is(repo, named)) {
            buf_printf(&list, "%s%.*s", list.len ? ":" : "", SLICE_ARG(repo));
        }
    }
    const char *between = list.len && *settings->local_repos ? ":" : "";
    setenv("OUTBOARD_LOCAL_REPOS",
           arena_printf(arena, "%s%s%s", buf_text(&list), between, settings->local_repos), true);
    return !named || file_replace(path, buf_slice(&list), 0600, FILE_SURVIVES_CRASH, err);
}

/* Leaves the URL empty if a stack holds the folder but is still starting, or is stopping. */
static bool try_taking(Loan *loan, const Settings *settings, Error *err) {
    StackOptions options = {"127.0.0.1:0", .schedulers = 1, .drivers = 1, .quiet = true};
    if (flock(loan->users_lock, LOCK_SH | LOCK_NB) != 0) {
        return true;
    }
    loan->own = stack_start(settings, &options, err);
    if (!loan->own && !error_is(err, ERR_STACK_RUNNING)) {
        return false;
    }
    loan->url = client_env_get(settings->data_dir, "OUTBOARD_URL", &loan->arena);
    loan->token = client_env_get(settings->data_dir, "OUTBOARD_TOKEN", &loan->arena);
    return true;
}

bool loan_take(Loan *loan, const Settings *settings, const char *local_repo, Error *err) {
    const char *folder = settings->data_dir;
    if (!folder_make(folder, 0700, err) || !permit_repos(settings, local_repo, &loan->arena, err)) {
        return false;
    }
    loan->users_lock = file_open(folder, O_RDONLY, 0, err);
    Deadline patience = deadline_in(STARTING_MS);
    while (loan->users_lock >= 0 && try_taking(loan, settings, err)) {
        if (!text_empty(loan->url)) {
            return true;
        }
        if (deadline_left_ms(patience) == 0) {
            return fail(err, ERR_UNAVAILABLE, "another Outboard holds %s, but is not up", folder);
        }
        if (!fiber_sleep(POLL_MS, err)) {
            break;
        }
    }
    return false;
}

void loan_return(Loan *loan) {
    if (loan->own) {
        if (flock(loan->users_lock, LOCK_EX | LOCK_NB) != 0 && !fiber_cancelled()) {
            complain("waiting for the other commands that use this Outboard; Ctrl-C stops it");
        }
        while (flock(loan->users_lock, LOCK_EX | LOCK_NB) != 0 &&
               fiber_sleep(POLL_MS, IGNORE_ERROR)) {
        }
        stack_stop(loan->own);
    }
    if (loan->users_lock > 0) {
        fd_close(&loan->users_lock);
    }
    arena_free(&loan->arena);
}
