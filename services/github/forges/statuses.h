/* A commit's statuses, which GitHub and Gitea have alike. These are a Forge's members. */
#pragma once

#include "services/github/forges/forge.h"

bool statuses_read(const Rest *rest, const char *commit, PullChecks *out, Error *err);
/* A status's link may lead anywhere, so it is passed on and not followed. */
bool statuses_failures(const Rest *rest, const char *commit, Buf *out, Error *err);
