/*
 * GitLab acts on what is written to it, with the writer's rights: a line such as "/merge" is a
 * quick action. None of this changes a text twice.
 */
#pragma once

#include "common/base/arena.h"

/* Returns Markdown that looks the same, and that runs no quick action. */
const char *gitlab_defuse_actions(const char *text, Arena *arena);
/*
 * Does the same for a comment on a line. A suggestion at its end keeps its code exactly, and also
 * replaces so many lines above its own.
 */
const char *gitlab_line_note(const char *text, int64_t lines_above, Arena *arena);
