/* What `outboard doctor` and the set-up page want to know about signing in. */
#pragma once

#include "services/gateway/auth/providers.h"
#include "services/shared/service.h"

/* Returns what was proven, or NULL. If it refused nothing but not all is proven, that is
 * ERR_UNTRIED. */
const char *provider_check(IdentityProvider *provider, Arena *arena, Error *err);

void sign_in_check(Settings *settings, CheckReport *report);
