/* Reading a workspace's changes, without touching its index or its branches. */
#pragma once

#include "services/driver/visit.h"

#define BUNDLE_MAX_BYTES (512 * MIB)

typedef struct {
    const char *tree; /* NULL if the checkout has been removed */
    bool has_start;
    Slice summary; /* empty if the tree is the base's */
} Reading;

/* With `whole`, it fails rather than leave out files that lie in a submodule's empty folder. */
bool capture_read(Visit *visit, const Part *part, bool whole, Reading *out, Error *err);

/* Handles JOB_SANDBOX_CAPTURE. */
bool capture_changes(Job *job, const void *request, void *result, Error *err);
