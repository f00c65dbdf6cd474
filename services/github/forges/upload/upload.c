/* Uploaded repositories have no remote; services/github/git/upload.h fetches from them. */
#include "services/github/forges/forge.h"

static bool remote(Forges *forges, const char *repo, Access access, Arena *arena, Remote *out,
                   Error *err) {
    return fail(err, ERR_FORBIDDEN, "%s was uploaded, so there is nowhere to push to", repo);
}

const Forge UPLOAD_FORGE = {.remote = remote};
