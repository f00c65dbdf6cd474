/* What a commit says of its submodules. */
#pragma once

#include "services/github/git/git.h"

/* Lists those of a commit. One whose URL leads nowhere that Outboard may go has a `fault`. */
bool submodules_list(const Git *git, const char *commit, const Settings *settings, FetchResult *out,
                     Error *err);

/* Makes a tree that is `*tree` with these entries. It uses the repository's index. */
bool submodules_link(const Git *git, const PushRequest *request, const char **tree, Error *err);
