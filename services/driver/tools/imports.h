/* Finds the files that a file of instructions imports, with words such as @STYLE.md. */
#pragma once

#include "common/base/arena.h"

#define IMPORTS_MAX 64

/*
 * Adds the path of each to `paths`, as seen from the workspace, up to IMPORTS_MAX in all. `path` is
 * that of the file whose Markdown is `text`. Words in code are no imports. Many of the rest name no
 * file, such as a person's handle.
 */
void imports_find(Slice path, Slice text, Arena *arena, Strings *paths);
