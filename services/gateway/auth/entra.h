/*
 * Where Microsoft Entra ID departs from plain OpenID Connect. All of it is pure.
 *
 * Its `email` is whatever a tenant's admin has typed, and comes without `email_verified`. The
 * optional claim `xms_edov` says whether the owner of the address's domain vouches for it. An
 * issuer such as .../organizations/v2.0 serves every tenant, and anybody can make a tenant; so
 * there a subject or a group means something only together with its tenant.
 */
#pragma once

#include "services/gateway/store/identities.h"

/* No claim is read that has a control character, so no group can pass for a tenant. */
#define TENANT_PREFIX "\ttenant "

bool entra_is_tenant_id(Slice text);
/* Returns a tenant's name in the allow-list, and in an identity's `orgs`. */
const char *entra_tenant_entry(Slice tenant, Arena *arena);

/* Says whether `stated` is `configured` with a tenant's id, or {tenantid}, for its name. */
bool entra_issuer_fits(const char *configured, Slice stated);
/* Says whether the issuer of a discovery document or of a key stands for every tenant. */
bool entra_is_multi_tenant(const char *issuer);
/* Returns the issuer that such a token must have, or NULL if it needs a tenant and has none. */
const char *entra_issuer_for(const char *issuer, const json_t *claims, Arena *arena);
/* Returns the keys of a set that may sign a token with these claims. */
json_t *entra_keys_for(const json_t *key_set, const json_t *claims);

/* Sets `email_verified` from `xms_edov`. The claims must be the ID token's alone. */
void entra_verify_email(json_t *claims);
/* Completes an identity that was read from Entra ID's claims, and leaves any other alone. */
void entra_complete(Identity *identity, const json_t *claims, bool multi_tenant, Arena *arena);
