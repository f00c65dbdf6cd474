/* What the gateway, the GitHub worker and the CLI must agree on about the GitHub App. */
#pragma once

#include "common/base/json.h"
#include "proto/settings.h"

#define GITHUB_WEBHOOK_PATH "/v1/webhooks/github"

const char *github_api_url(const Settings *settings, Arena *arena);
const char *sign_in_callback_url(const char *public_url, const char *provider, Arena *arena);
/* Whether only this machine can reach it. */
bool url_is_loopback(const char *url);

/* All that the App needs, as GitHub writes permissions. Members are read only to admit by them. */
json_t *github_app_permissions(bool for_org);
