#include "services/cli/stack/stores.h"

#include "common/io/file.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <pwd.h>
#include <signal.h>
#include <unistd.h>

#define DEBIAN_FOLDER "/usr/lib/postgresql"
#define PREDECESSOR_MS MINUTE_MS
#define PREDECESSOR_POLL_MS 50
#define INITDB_MS (5 * MINUTE_MS)
#define NOBODY 65534

const char *postgres_find(const char *data_dir, Arena *arena, Error *err) {
    int64_t wanted = file_number(path_join(arena, data_dir, "postgres/data/PG_VERSION"));
    Strings versions = {0};
    folder_list(DEBIAN_FOLDER, arena, &versions, IGNORE_ERROR);
    const char *best = NULL;
    int64_t best_version = 0;
    EACH (name, versions) {
        const char *folder = arena_printf(arena, DEBIAN_FOLDER "/%s/bin", *name);
        int64_t version = 0;
        if (slice_to_int(slice_of(*name), &version) && version > best_version &&
            (!wanted || version == wanted) && path_stat(path_join(arena, folder, "initdb"), NULL)) {
            best = folder;
            best_version = version;
        }
    }
    const char *on_path = best ? NULL : program_find("initdb", arena);
    if (on_path) {
        return dirname((char *)on_path);
    }
    if (!best) {
        fail(err, ERR_NOT_FOUND,
             "Postgres is not installed: install postgresql%s%s, or set POSTGRES_URL",
             wanted ? "-" : "", wanted ? SLICE_INT(wanted).data : "");
    }
    return best;
}

/* Postgres refuses to run as root. */
static bool hand_over(Child *child, const char *folder, Arena *arena, Error *err) {
    if (geteuid() != 0) {
        return true;
    }
    const struct passwd *known = getpwnam("postgres");
    Account *account = arena_alloc(arena, sizeof(Account));
    *account = (Account){known ? known->pw_uid : NOBODY, known ? known->pw_gid : NOBODY, folder};
    child->spec.account = account;
    return chown(folder, account->uid, account->gid) == 0 ||
           fail_errno(err, "cannot give %s to Postgres's account", folder);
}

/* Under another name until it is whole, so that a start cut short leaves nothing to trip on. */
static bool initialise(const Child *child, const char *programs, const char *password, Arena *arena,
                       Error *err) {
    const char *data = path_join(arena, child->spec.cwd, "data");
    const char *draft = path_join(arena, child->spec.cwd, "data.new");
    if (path_stat(data, NULL)) {
        return true;
    }
    ProcessSpec spec = {
        .argv =
            STRINGS(path_join(arena, programs, "initdb"), "--pgdata", draft, "--username=outboard",
                    "--auth=scram-sha-256", "--pwfile=/dev/stdin", "--encoding=UTF8", "--locale=C"),
        .cwd = child->spec.cwd,
        .account = child->spec.account,
    };
    SCOPED(ProcessOutput) output = {0};
    if (!path_remove(draft, err) ||
        !process_run(&spec, slice_of(password), deadline_in(INITDB_MS), &output, err)) {
        return false;
    }
    if (output.status != 0) {
        return fail(err, ERR_SYSTEM, "initdb failed: %.*s",
                    SLICE_ARG(slice_trim(buf_slice(&output.err))));
    }
    return path_rename(draft, data, err);
}

static bool configure(Stack *stack, Child *child, int64_t port, const char *password, Error *err) {
    Arena *arena = &stack->arena;
    const char *programs = postgres_find(stack->folder, arena, err);
    stack->postgres_url = arena_printf(
        arena, "postgres://outboard:%s@127.0.0.1:%" PRId64 "/outboard", password, port);
    child->spec.argv = (Strings){0};
    strings_extend(arena, &child->spec.argv,
                   STRINGS(programs ? path_join(arena, programs, "postgres") : "", "-D", "data",
                           "-h", "127.0.0.1", "-p", arena_text(arena, SLICE_INT(port)), "-k", "",
                           "-N", "200"));
    return programs && initialise(child, programs, password, arena, err);
}

static bool answers(Stack *stack, Error *err) {
    Slice server = slice_of(stack->postgres_url);
    slice_take_suffix(&server, S("outboard"));
    OWNED(PgPool) pool =
        pg_pool_new(arena_printf(&stack->arena, "%.*spostgres", SLICE_ARG(server)), 1, err);
    OWNED(PGresult) found =
        pool ? pg_query(pool, "SELECT FROM pg_database WHERE datname = 'outboard'", PG_NO_PARAMS,
                        err)
             : NULL;
    if (!found) {
        err->transient &= !slice_contains(slice_of(err->message), S("authentication failed"));
        return false;
    }
    return PQntuples(found) ||
           pg_script(pool, "CREATE DATABASE outboard", deadline_in(MINUTE_MS), err);
}

/* One whose `up` was killed is still shutting down, which takes long on a busy disk. */
static void await_predecessor(const char *folder, Arena *arena) {
    const char *data = path_join(arena, folder, "data");
    int64_t pid = file_number(path_join(arena, data, "postmaster.pid"));
    const char *its_folder = arena_printf(arena, "/proc/%" PRId64 "/cwd", pid);
    for (Deadline deadline = deadline_in(PREDECESSOR_MS); pid && deadline_left_ms(deadline) > 0;) {
        SCOPED(Arena) look = {0};
        if (!text_equal(path_resolve(its_folder, &look, IGNORE_ERROR), data) ||
            !fiber_sleep(PREDECESSOR_POLL_MS, IGNORE_ERROR)) {
            return;
        }
    }
}

bool postgres_start(Stack *stack, Error *err) {
    static const StoreKind POSTGRES = {"Postgres", configure, answers};
    Arena *arena = &stack->arena;
    const char *folder = path_join(arena, stack->folder, "postgres");
    const char *password = postgres_find(stack->folder, arena, err)
                               ? store_password(stack, "postgres-password", err)
                               : NULL;
    Child *child = password ? stack_child(stack, "postgres", "postgres", err) : NULL;
    if (!child || !folder_make(folder, 0700, err) || !hand_over(child, folder, arena, err)) {
        return false;
    }
    await_predecessor(folder, arena);
    child->spec.cwd = folder;
    /* This asks for a "fast shutdown", which waits for no client. */
    child->spec.orphan_signal = SIGINT;
    return store_start(stack, &POSTGRES, child, password, err);
}
