/* What the hunks of a patch do to one file's bytes. */
#pragma once

#include "proto/api/patch.h"
#include "services/driver/tools/editing/replace.h"

/*
 * Each hunk goes at the first place for it after the hunk before. Like replace_text, this takes a
 * loose match where there is no exact one, and fails if a hunk could go in two places.
 */
bool hunks_apply(Slice content, PatchHunks hunks, Edited *out, Error *err);
