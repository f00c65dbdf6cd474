/*
 * The tokens with which a provider is asked about a user. They are kept sealed, as JSON:
 * {access_token, refresh_token, expires_ms}, of which the last two may be absent.
 */
#pragma once

#include "services/gateway/http/call.h"

/* Replaces the stored ones. If `tokens` is empty, or there is no ENCRYPTION_KEY, none are left. */
bool tokens_keep(Gateway *gateway, const IdentityProvider *provider, const char *user, Slice tokens,
                 Error *err);
/* Renews them if they are stale. Fails as ERR_UNAUTHORIZED if there are none that work. */
json_t *tokens_get(Gateway *gateway, IdentityProvider *provider, const char *user, Error *err);
