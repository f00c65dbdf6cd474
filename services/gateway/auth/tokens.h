/*
 * The tokens with which a provider is asked about a user. They are kept sealed, as JSON:
 * {access_token, refresh_token, expires_ms}, of which the last two may be absent.
 */
#pragma once

#include "services/gateway/auth/providers.h"
#include "services/gateway/core/context.h"

/* Replaces the stored ones. If `tokens` is empty, or there is no ENCRYPTION_KEY, none are left. */
bool tokens_keep(Context *ctx, const IdentityProvider *provider, const char *user, Slice tokens);
/* Renews them if they are stale. Fails as ERR_UNAUTHORIZED if there are none that work. */
json_t *tokens_get(Context *ctx, IdentityProvider *provider, const char *user);
