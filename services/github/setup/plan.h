/* Chooses how a commit is set up: by its own script, by devcontainer.json, or by its other files.
 */
#pragma once

#include "services/github/setup/project.h"

typedef enum {
    INPUT_IGNORED,
    INPUT_NOTED,  /* Only its presence matters. */
    INPUT_HASHED, /* The set-up runs again when it changes. */
    INPUT_READ,   /* The plan depends on its text too. */
} SetupInput;

/* What a file at the top, or in a folder there, means to a set-up. */
SetupInput setup_input(Slice path);

/* `*hash` is empty if the plan has no steps. Without `detects`, only the script counts. */
SetupPlan setup_plan(ProjectFiles files, bool detects, Arena *arena, const char **hash);
