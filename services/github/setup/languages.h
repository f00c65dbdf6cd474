/* What each language's manifests and lock files call for. */
#pragma once

#include "services/github/setup/project.h"

/* Adds the steps that get the toolchains, and with `installs` also the dependencies. */
void languages_plan(Project *project, bool installs);
