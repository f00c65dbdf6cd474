/* A file compiled into the program by `embed_files` in cmake/Embed.cmake. */
#pragma once

#include "common/base/slice.h"

typedef struct {
    const char *name;
    Slice content; /* A NUL follows it. */
} Asset;

typedef struct {
    const Asset *items;
    size_t count;
} Assets;

/* The content of the asset with this file name, which must exist. */
static inline Slice asset_get(const Assets *assets, const char *name) {
    for (size_t i = 0;; i++) {
        REQUIRE(i < assets->count);
        if (text_equal(assets->items[i].name, name)) {
            return assets->items[i].content;
        }
    }
}
