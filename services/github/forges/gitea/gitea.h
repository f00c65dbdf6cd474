/* A Gitea server, whose repositories are named by their URLs. */
#pragma once

#include "services/github/forges/forge.h"

/* Asks it who we are. Returns a line for `outboard doctor`, or NULL. */
const char *gitea_identify(Forges *forges, Arena *arena, Error *err);
/* The repositories that the token reaches, as the API describes them. NULL on failure. */
json_t *gitea_repos(Forges *forges, Arena *arena, Error *err);
