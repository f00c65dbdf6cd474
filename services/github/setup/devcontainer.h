/* devcontainer.json, as the Development Container Specification describes it. */
#pragma once

#include "services/github/setup/project.h"

/* Plans the set-up by that file. False, with a note in the plan, if it cannot be read. */
bool devcontainer_plan(Project *project, const ProjectFile *file);
