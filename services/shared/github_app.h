/* What the gateway, the GitHub worker and the CLI must agree on about the GitHub App. */
#pragma once

#include "common/base/json.h"
#include "services/shared/settings.h"

#define GITHUB_WEBHOOK_PATH "/v1/webhooks/github"

const char *github_api_url(const Settings *settings, Arena *arena);
const char *sign_in_callback_url(const char *public_url, const char *provider, Arena *arena);
/* Whether only this machine can reach it. */
bool url_is_loopback(const char *url);

/*
 * Makes the value of a Co-authored-by line. It is empty if there is no address, or if either part
 * would break the line.
 */
const char *co_author_of(const char *name, const char *email, Arena *arena);
/* Makes one with the address that GitHub keeps for those who do not show their own. */
const char *github_co_author(const Settings *settings, const char *login, const char *account,
                             Arena *arena);

/* The webhooks that the App needs. */
json_t *github_app_events(void);
/* All that the App needs, as GitHub writes permissions. Members are read only to admit by them. */
json_t *github_app_permissions(bool for_org);
