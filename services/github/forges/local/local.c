/* Repositories on this host's disk, in the folders that OUTBOARD_LOCAL_REPOS lists. */
#include "common/io/file.h"
#include "proto/repo.h"
#include "services/github/forges/forge.h"

#include <unistd.h>

static bool remote(Forges *forges, const char *repo, Access access, Arena *arena, Remote *out,
                   Error *err) {
    /* The gateway has checked this, but the list or the disk may have changed since. */
    const char *path = repo_resolve(slice_of(repo), forges->settings, arena, err);
    struct stat folder = {0};
    if (!path || !path_stat(path, &folder)) {
        return fail(err, ERR_REPO_NOT_FOUND, "%s", path ? "the repository is gone" : err->message);
    }
    /* Root acts as the owner, so that it neither runs their hooks nor leaves files they cannot. */
    const char *as_owner =
        geteuid() == 0 && folder.st_uid != 0
            ? arena_printf(arena, "setpriv --reuid=%u --regid=%u --clear-groups ", folder.st_uid,
                           folder.st_gid)
            : "";
    *out = (Remote){.name = path,
                    .url = path,
                    .git_program = arena_printf(arena, "%sgit -c 'safe.directory=*'", as_owner)};
    return true;
}

const Forge LOCAL_FORGE = {.holds = repo_is_local, .remote = remote};
