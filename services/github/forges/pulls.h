/* Pull requests and people's access, on any forge that has an API. */
#pragma once

#include "services/github/forges/forge.h"

bool forge_permission(Forges *forges, const PermissionRequest *request, Arena *arena,
                      PermissionResult *out, Error *err);
bool forge_pull(Forges *forges, const PullLookup *lookup, Arena *arena, PullState *out, Error *err);

/* Finds the branch's open pull request, or else confirms the job and opens one. */
bool forge_open_pull(Forges *forges, const PullRequest *request, Job *job, PullRequestResult *out,
                     Error *err);

/* How a pull request came into its base. */
typedef struct {
    const char *base;
    const char *commit; /* the last that it put there */
    Strings messages;   /* of its own commits, but for merges, which a rebase leaves out */
} Merge;
bool forge_merge(Forges *forges, const char *repo, int64_t number, Arena *arena, Merge *out,
                 Error *err);
