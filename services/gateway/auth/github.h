/* Signing in with GitHub, by GITHUB_PROTOCOL, and asking it things as the person who did. */
#pragma once

#include "services/gateway/auth/providers.h"

/* Tokens are {access_token, refresh_token, expires_ms}, as JSON. The last two may be absent. */
bool github_tokens_are_stale(const json_t *tokens);
/* The old ones work no more once this has succeeded. NULL on failure. */
json_t *github_tokens_renew(const Provider *github, const json_t *tokens, Error *err);

/* GETs a path of the API, as provider_call does. */
json_t *github_get(const Provider *github, const json_t *tokens, const char *path, Error *err);
