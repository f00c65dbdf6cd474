/* The commits that Outboard makes. The same parts always make the same commit, signed or not. */
#pragma once

#include "services/github/git/git.h"

typedef struct {
    const char *tree;
    const char *parent; /* NULL for none */
    const char *message;
    int64_t time_s;
} CommitParts;

bool commit_make(const Git *git, const Author *author, CommitParts parts, const char **commit,
                 Error *err);
/* Whether `commit` is on top of `parent` alone, and in the name of `author` or of the default. */
bool commit_is_ours(const Git *git, const Author *author, const char *commit, const char *parent);
/* Brings it from the remote, with this much of its history. */
bool commit_fetch(const Git *git, const char *commit, int64_t depth, Error *err);
