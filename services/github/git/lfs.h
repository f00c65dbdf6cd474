/* Git LFS, through the program git-lfs. Each mirror keeps the objects that have been fetched. */
#pragma once

#include "common/crypto/scrub.h"
#include "proto/messages/queries.h"
#include "services/github/git/mirror.h"

/* Puts those of the objects that the remote has into the blob store. */
bool lfs_provide(const Mirrors *mirrors, const GitRemote *remote, LfsObjects objects, Arena *arena,
                 OriginResult *out, Error *err);

/* The content that must go with a push. Set the first four, and zero the rest. */
typedef struct {
    const Mirrors *mirrors;
    const Git *git; /* It runs in the quarantine. */
    const Scrubber *redactor;
    const char *sent; /* This is the tree that came under LFS_REF, or NULL. */
    Strings ids;
} LfsPush;

/*
 * Gathers the content for the pointers that these commits bring in. Fails, naming the file, if one
 * has no content, has a secret in it, or is no pointer though LFS is in charge of its path.
 */
bool lfs_gather(LfsPush *push, Strings commits, Error *err);
/* Writes the content as a patch, since a pointer tells whoever approves the push nothing. */
bool lfs_show(const LfsPush *push, int output, Error *err);
/* `remote` must be one that may be pushed to. */
bool lfs_upload(const LfsPush *push, const GitRemote *remote, Error *err);
