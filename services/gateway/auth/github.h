/* Signing in with GitHub, by GITHUB_PROTOCOL, and asking it things as the person who did. */
#pragma once

#include "services/gateway/auth/providers.h"

/* GETs a path of the API, as provider_call does. */
json_t *github_get(const IdentityProvider *github, const json_t *tokens, const char *path,
                   Error *err);
