/* What admins have Outboard do unasked in some repositories. Changes are audited. */
#pragma once

#include "services/gateway/store/rows.h"

typedef struct {
    bool review;
    bool keep_mergeable;
    int64_t fix_checks; /* A pull request's failed checks go back to the agent this often. */
} RepoSettings;

/* Overwrites each that a row sets for `repo`. Of several rows, the narrowest pattern's counts. */
bool repo_settings_apply(Db db, const char *repo, RepoSettings *settings);

/* Sets the members that `changes` has, where null unsets one. Returns the pattern's row. */
json_t *repo_settings_update(Db db, const char *by, const char *pattern, const json_t *changes);
bool repo_settings_delete(Db db, const char *by, const char *id);
json_t *repo_settings_select(Db db, ListPage *page);
/* A repository keeps its own row under a new name, unless that name has one. */
bool repo_settings_rename(Db db, const char *former, const char *repo);
