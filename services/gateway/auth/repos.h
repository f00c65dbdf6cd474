/* Which repositories a user may use. Handlers ask through access.h. */
#pragma once

#include "services/gateway/routes/call.h"

/* Fails as ERR_REPO_DENIED, saying what would help. */
bool repo_reachable(Call *call, const char *repo, bool to_push);

/* Adds those that the caller's own GitHub account reaches, if they have connected one. */
bool repos_of_account(Call *call, Strings *out);

/* A user's GitHub tokens as they are stored. Empty if there are none, or no key to seal them with.
 */
Slice github_tokens_seal(const Gateway *gateway, const char *user, Slice tokens, Arena *arena);
