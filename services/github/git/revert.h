/* Undoing a merged pull request, however it was merged. No sandbox has a part in it. */
#pragma once

#include "services/github/git/mirror.h"

/* Needs git 2.38. If the branch is there already, an earlier attempt has made it. */
bool revert_push(const Mirrors *mirrors, Forges *forges, const RevertRequest *request, Job *job,
                 Error *err);
