/* What a pack holds once it is expanded. This is a stored format: see
 * docs/contribute/architecture.md. */
#pragma once

#include "common/wire/wire.h"

#define DEPTH_MAX_LEVELS 3000

typedef enum {
    ENTRY_FOLDER = 1,
    ENTRY_FILE = 2,
    ENTRY_LARGE_FILE = 3, /* ends its pack; one or more pieces follow */
    ENTRY_SYMLINK = 4,
    ENTRY_FIFO = 5,
    ENTRY_HARD_LINK = 6,
} EntryKind;

/* It lies in the latest folder whose depth is one less. */
typedef struct {
    int64_t kind;
    int64_t depth;
    Slice name;
    int64_t mode;
    int64_t mtime_s;
    int64_t mtime_ns;
    int64_t link; /* not 0 if it has several names; the later ones repeat it as hard links */
    int64_t size; /* of a large file */
    Slice data;   /* a small file's content, or a symlink's target */
} Entry;

/* Either entries, or a piece of a large file. */
typedef struct {
    ARRAY(Entry) entries;
    int64_t offset;
    Slice data;
} Pack;
extern const WireType WIRE_PACK;

bool is_all_zeros(Slice bytes);
