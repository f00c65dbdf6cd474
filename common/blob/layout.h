/* Where things are in a blob store. For this folder's own use. */
#pragma once

#include "common/crypto/hash.h"

#define DRAFTS_FOLDER "drafts"
#define LISTS_FOLDER "lists"
#define DRAFT_PREFIX "blob"
/* The content of the blob that tries a store out. */
#define TRIAL_BLOB "Outboard can write here.\n"

/*
 * The first two digits name a folder, which keeps each folder small. It is the same in a bucket,
 * so that one can be copied to the other.
 */
static inline const char *blob_key(const char *id, Arena *arena) {
    return arena_printf(arena, "%.2s/%s", id, id);
}

static inline const char *blob_list_key(const char *id, Arena *arena) {
    return arena_printf(arena, LISTS_FOLDER "/%s", id);
}

static inline const char *blob_draft_path(const char *folder, Arena *arena) {
    return arena_printf(arena, "%s/" DRAFTS_FOLDER "/%s", folder,
                        id_make(arena, DRAFT_PREFIX, random_digest()));
}
