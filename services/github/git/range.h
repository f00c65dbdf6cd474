/*
 * The commits that a sandbox has made, as they are published.
 *
 * Each keeps its files, its message, its parents and the time at which it was written. It gets
 * Outboard's identity, the co-author and the signature, and the same request always gives the same
 * ids. A commit that the remote has already is left as it is.
 */
#pragma once

#include "common/crypto/scrub.h"
#include "services/github/git/commit.h"

#define RANGE_COMMITS_MAX 250

typedef struct {
    const char *original; /* It is NULL for the commit of what was left uncommitted. */
    const char *commit;
    Strings parents;
    Slice message;
} RangeCommit;

/* Set the first four, and zero the rest. The repository of `git` has the remote's refs. */
typedef struct {
    const Git *git;
    const Author *author;
    const PushRequest *request;
    const Scrubber *redactor;
    ARRAY(RangeCommit) commits; /* Parents come before their children. */
} Range;

/* Remakes the commits that `heads` have and the remote lacks. */
bool range_remake(Range *range, Strings heads, Error *err);
/* The commit that stands for one of the sandbox's. */
const char *range_published(const Range *range, const char *original);
/* Adds one more commit, with the request's message. */
bool range_add(Range *range, const char *tree, Strings parents, Error *err);
/* Fails if any brings in a secret, by a file, a path or its message. */
bool range_scan(const Range *range, Error *err);
