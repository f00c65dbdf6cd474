/* A file compiled into the program by `embed_files` in cmake/Embed.cmake. */
#pragma once

#include "common/base/slice.h"

typedef struct {
    const char *name;
    Slice content; /* followed by a NUL */
} Asset;

typedef struct {
    const Asset *items;
    size_t count;
} Assets;

/* The content of the asset with this file name, which must exist. */
Slice asset_get(const Assets *assets, const char *name);
