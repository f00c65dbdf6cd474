/* Who may sign in. With nothing on the list, nobody may. */
#pragma once

#include "services/shared/settings.h"

#define PROVIDER_GITHUB "github"
#define PROVIDER_VERCEL "vercel"
#define PROVIDER_OIDC "oidc"
/* No claim is read that has a control character, so no group can pass for a tenant. */
#define TENANT_PREFIX "\ttenant "

/* Who a provider says that someone is. */
typedef struct {
    const char *provider;
    const char *issuer;
    const char *subject; /* never changes, unlike the rest */
    const char *login;   /* may be empty, as may `name` */
    const char *name;
    Strings emails;     /* only verified ones, the primary first */
    Strings orgs;       /* GitHub's organisations, or an OIDC provider's groups */
    Slice tokens;       /* worth keeping, as JSON; or empty */
    const char *advice; /* If not NULL, this ends a refusal with what an admin could change. */
} Identity;

/* The NAME in PROVIDER:NAME. Many OIDC providers let people pick any username: there, the subject.
 */
const char *identity_handle(const Identity *identity);

typedef struct {
    Strings users; /* addresses, and PROVIDER:NAME */
    Strings domains;
    Strings github_orgs;
    Strings oidc_groups; /* These include Entra ID's tenants, as TENANT_PREFIX and the id. */
} AllowList;

/* Fills in a zeroed list from the three OUTBOARD_ALLOWED_ variables. */
bool allow_list_load(AllowList *list, const Settings *settings, Arena *arena, Error *err);
bool allow_list_admits(const AllowList *list, const Identity *identity);
bool allow_list_is_empty(const AllowList *list);
