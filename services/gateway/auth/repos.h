/* Which repositories a user may use. Handlers ask through access.h. */
#pragma once

#include "services/gateway/http/call.h"

/* Fails as ERR_REPO_DENIED, saying what would help. */
bool repo_accessible(Call *call, const char *repo, bool to_push);

/* Adds those that the caller's own GitHub account reaches, if they have connected one. */
bool repos_of_account(Call *call, Strings *out);
