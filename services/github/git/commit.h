/* The commits that Outboard makes. The same parts always make the same commit, signed or not. */
#pragma once

#include "common/queue/worker.h"
#include "services/github/git/git.h"

typedef struct {
    const char *tree;
    const char *parent; /* It is NULL for a first commit. */
    const char *message;
    int64_t time_s;
    Strings more_parents;
    const char *author_date; /* This is in git's raw form, or NULL for `time_s`. */
} CommitParts;

bool commit_make(const Git *git, const Author *author, CommitParts parts, const char **commit,
                 Error *err);
/* Whether the address is that of `author`, or the default one. */
bool author_has_address(const Author *author, Slice email);
/*
 * Gives the mark of `commit`, which has been fetched. False unless it is in the name of `author`
 * or of the default.
 */
bool commit_mark(const Git *git, const Author *author, const char *commit, PushMark *out);
/* Brings it from the remote, with this much of its history. */
bool commit_fetch(const Git *git, const char *commit, int64_t depth, Error *err);

typedef struct {
    const char *commit;
    const char *parent;
    const char *branch;
    const char *expected; /* The branch must be here, or not exist yet if this is empty. */
} CommitPush;

/* Moves the remote's branch to the commit, with the least access that the forge accepts for it. */
bool commit_push(const Git *git, Forges *forges, Job *job, CommitPush push, Error *err);
