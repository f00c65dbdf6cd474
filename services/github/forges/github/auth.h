/* Credentials for GitHub: the App's, if there is one, or else the plain token. */
#pragma once

#include "services/github/forges/forge.h"

/* What a token may have besides letters and digits. */
#define GITHUB_TOKEN_MARKS "._-+/="

/* Speaks for the App itself. NULL on failure. */
const char *github_app_jwt(Forges *forges, Arena *arena, Error *err);

/* The API, for whoever bears this. */
Rest github_rest(Forges *forges, const char *bearer, Arena *arena);

/*
 * Gives the API for one job. An App's token is for this repository and this access alone, and is
 * kept for later jobs until it is about to expire. There is no bearer for reading without
 * credentials.
 */
bool github_api(Forges *forges, const char *repo, Access access, Arena *arena, Rest *out,
                Error *err);

/* These three are members of a Forge. */
const char *github_identify(Forges *forges, Arena *arena, Error *err);
bool github_repos(Forges *forges, Arena *arena, Strings *out, Error *err);
Throttle *github_throttle(Forges *forges, const char *repo);
