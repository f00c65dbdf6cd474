/* Keeps files that belong in Git LFS from being pushed as plain blobs. */
#pragma once

#include "services/github/git/git.h"

/* Has the repository's index name the files of `commit`, whose attributes then count. */
bool lfs_use_attributes(const Git *git, const char *commit, Error *err);
/* Fails, naming the file, if `commit` writes anything but a pointer where LFS is in charge. */
bool lfs_check_commit(const Git *git, const char *parent, const char *commit, Error *err);
