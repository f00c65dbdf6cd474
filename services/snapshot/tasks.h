/* What the helper can be asked to do with the folder `files`. */
#pragma once

#include "common/base/error.h"

bool task_save(int files, Error *err);
/* The folder must be empty. */
bool task_restore(int files, Error *err);
/* Empties it. */
bool task_clear(int files, Error *err);
