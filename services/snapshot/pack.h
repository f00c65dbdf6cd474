/* What a pack holds once it is expanded. This is a stored format: see
 * docs/contribute/architecture.md. */
#pragma once

#include "common/wire/compress.h"
#include "common/wire/wire.h"

#include <sys/stat.h>

#define DEPTH_MAX_LEVELS 3000

typedef enum {
    ENTRY_FOLDER = 1,
    ENTRY_FILE = 2,
    ENTRY_LARGE_FILE = 3, /* It ends its pack, and one or more pieces follow. */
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
    /* It is set if the file has several names. The later ones repeat it as hard links. */
    int64_t link;
    int64_t size; /* Only a large file has this. */
    Slice data;   /* This is a small file's content, or a symlink's target. */
} PackEntry;

/* A pack holds either entries or a piece of a large file. */
typedef struct {
    ARRAY(PackEntry) entries;
    int64_t offset;
    Slice data;
} Pack;
extern const WireType WIRE_PACK, WIRE_PACK_TIMES;

/* Takes the times out of a pack's entries, and returns them as PackContent has them. */
Slice pack_take_times(Pack *pack, Compressor *compressor, Arena *arena);
/* Puts them back. Where there are none, as in version 1, the entries have their own. */
bool pack_put_times(Pack *pack, Slice times, Arena *arena, Error *err);

bool is_all_zeros(Slice bytes);

/*
 * The keys of the stat cache (proto/messages/snapshot.h).
 *
 * A pack's key is the sum of key_of_entry for all its entries and key_of_content for its small
 * files, so the terms may be added in any order. The pieces of a large file have key_of_content
 * alone. A sandbox that contrives a collision spoils only its own snapshot.
 */

/* The `place` of content that is not among a pack's entries. */
#define PLACE_APART SIZE_MAX

/* `place` is the entry's index in its pack. */
uint64_t key_of_entry(const PackEntry *entry, size_t place);
uint64_t key_of_content(const struct stat *status, size_t place);

/* Says whether any later change must alter this ctime. Within one clock tick, it need not. */
bool ctime_is_past(struct timespec changed);

uint64_t hash_join(uint64_t hash, uint64_t more);
