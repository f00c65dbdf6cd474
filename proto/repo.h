/* The names of repositories, branches and commits, checked before git or a URL sees them. */
#pragma once

#include "proto/settings.h"

/*
 * Turns what a user typed into `owner/name` on GitHub, `URL/owner/name` on another forge, or the
 * resolved path of a repository in one of OUTBOARD_LOCAL_REPOS. It may be one of those, or any URL
 * of a forge.
 */
const char *repo_resolve(Slice typed, const Settings *settings, Arena *arena, Error *err);

#define REPO_PATTERN_MAX_BYTES (4 * KIB)

/* The same for a pattern: a repository; an owner or a folder, a slash and a star; or a star. */
const char *repo_pattern_resolve(Slice typed, const Settings *settings, Arena *arena, Error *err);
/* A forge's names match in any letter case. No pattern matches an empty name. */
bool repo_pattern_matches(const char *pattern, const char *repo);

/* Begins the name of one that was uploaded, which repo_resolve never gives. */
#define UPLOAD_PREFIX "upload:"

bool repo_is_uploaded(const char *repo);
bool repo_is_local(const char *repo);
bool repo_is_url(const char *repo);
bool repo_is_on_github(const char *repo);
/* Which of the other forges that URL is on; FORGE_COUNT if on none that is set up. */
ForgeIndex repo_forge(const char *repo, const Settings *settings);
/* Whether it is `owner/name`. */
bool repo_name_valid(Slice name);
/* The `owner/name` that a forge's repository ends in. */
const char *repo_short_name(const char *repo);
/* The repository `owner/name` on the forge that `repo` is on. */
const char *repo_beside(const char *repo, const char *name, Arena *arena);
/* The file in an OUTBOARD_NAMED_REPOS folder whose presence permits a resolved path. */
const char *repo_permit_path(const char *folder, const char *path, Arena *arena);

/* Whether OUTBOARD_PUBLISH_REPOS lets anything be pushed to it. `repo` has been resolved. */
bool repo_may_publish(const char *repo, const Settings *settings, Error *err);

/* Whether OUTBOARD_DIRECT_PUSH_REPOS lets a task push to its default branch. */
bool repo_takes_direct_pushes(const char *repo, const Settings *settings);

/* By git's rules, and not to be mistaken for an option. */
bool branch_name_valid(Slice name);
#define OBJECT_ID_DIGITS 40
bool object_id_valid(Slice id);

/* Of the branches that Outboard makes. */
#define AGENT_BRANCH_PREFIX "agent/"

#define COMMITTER_NAME "Outboard"
#define COMMITTER_EMAIL "outboard@localhost"
