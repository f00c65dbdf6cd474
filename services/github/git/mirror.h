/*
 * A cache of each repository's recent history, so that only what is new is downloaded. Nothing
 * from a sandbox ever enters a mirror, and any of them can be deleted at any time.
 */
#pragma once

#include "common/blob/blob.h"
#include "common/io/fiber.h"
#include "services/github/git/git.h"

#define MIRROR_LOCKS 64

/* The worker's repositories. Zero the locks. */
typedef struct {
    const char *folder;
    const BlobStore *blobs;
    const Settings *settings;
    Lock locks[MIRROR_LOCKS];
} Mirrors;

/* Makes the folders, and clears away what an earlier process left half done. */
bool mirrors_open(const Mirrors *mirrors, Error *err);
const char *mirror_path(const Mirrors *mirrors, const GitRemote *remote, Arena *arena);
/* A path, not yet used, for something that the caller will remove. */
const char *mirrors_scratch_path(const Mirrors *mirrors, Arena *arena);

/* Brings a branch (or, if `base` is empty, the default one) up to date, and bundles it. */
bool mirror_fetch(Mirrors *mirrors, const GitRemote *remote, const FetchRequest *request,
                  Arena *arena, FetchResult *out, Error *err);
/* Does that in the folder of `git`, which nothing else may be using. */
bool mirror_refresh(const Mirrors *mirrors, const Git *git, const FetchRequest *request,
                    FetchResult *out, Error *err);
