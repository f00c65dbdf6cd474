/* Repositories on this host's disk, in the folders that OUTBOARD_LOCAL_REPOS lists. */
#include "common/io/file.h"
#include "common/io/process.h"
#include "services/github/forges/forge.h"
#include "services/shared/repo.h"

#include <unistd.h>

/* The shell words that run a command as the folder's owner. Fails if it is closed to them. */
static const char *owner_prefix(const char *path, const struct stat *folder, Arena *arena,
                                Error *err) {
    const char *user = arena_printf(arena, "--reuid=%u", folder->st_uid);
    const char *group = arena_printf(arena, "--regid=%u", folder->st_gid);
    ProcessSpec probe = {
        .argv = STRINGS("setpriv", user, group, "--clear-groups", "test", "-x", path),
        .cwd = "/",
    };
    env_inherit(arena, &probe.env, STRINGS("PATH"));
    SCOPED(ProcessOutput) output = {0};
    if (!process_run(&probe, S(""), deadline_in(MINUTE_MS), &output, err)) {
        return NULL;
    }
    if (output.status != 0) {
        fail(err, ERR_FORBIDDEN,
             "%s is read as its owner, but its owner (uid %u) cannot reach it; chown it to root, "
             "or move it out of the private folder above it",
             path, folder->st_uid);
        return NULL;
    }
    return arena_printf(arena, "setpriv %s %s --clear-groups ", user, group);
}

static bool remote(Forges *forges, const char *repo, Access access, Arena *arena, GitRemote *out,
                   Error *err) {
    /* The gateway has checked this, but the list or the disk may have changed since. */
    const char *path = repo_resolve(slice_of(repo), forges->settings, arena, err);
    struct stat folder = {0};
    if (!path || !path_stat(path, &folder)) {
        return fail(err, ERR_REPO_NOT_FOUND, "%s", path ? "the repository is gone" : err->message);
    }
    /* Root acts as the owner, so that it neither runs their hooks nor leaves files they cannot. */
    const char *as_owner =
        geteuid() == 0 && folder.st_uid != 0 ? owner_prefix(path, &folder, arena, err) : "";
    if (!as_owner) {
        return false;
    }
    *out = (GitRemote){.name = path,
                       .url = path,
                       .git_program = arena_printf(arena, "%sgit -c 'safe.directory=*'", as_owner),
                       .is_anothers = *as_owner != '\0'};
    return true;
}

const Forge LOCAL_FORGE = {.remote = remote};
