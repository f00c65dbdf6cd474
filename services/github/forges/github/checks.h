/* GitHub's check runs. */
#pragma once

#include "services/github/forges/forge.h"

bool github_checks(const Rest *rest, const char *commit, PullChecks *out, Error *err);
bool github_failures(const Rest *rest, const char *commit, Buf *out, Error *err);
