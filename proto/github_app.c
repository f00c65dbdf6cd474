#include "proto/github_app.h"

#include "common/http/dial.h"

const char *github_api_url(const Settings *settings, Arena *arena) {
    if (*settings->github_api_url) {
        return settings->github_api_url;
    }
    /* A token for another host must never be sent to github.com. */
    return text_equal(settings->github_server_url, "https://github.com")
               ? "https://api.github.com"
               : arena_printf(arena, "%s/api/v3", settings->github_server_url);
}

const char *sign_in_callback_url(const char *public_url, const char *provider, Arena *arena) {
    return arena_printf(arena, "%s/v1/auth/%s/callback", public_url, provider);
}

bool url_is_loopback(const char *url) {
    SCOPED(Arena) arena = {0};
    UrlParts parts;
    Slice host = slice_of(url_parse(url, &arena, &parts, IGNORE_ERROR) ? parts.address.host : "");
    return slice_is_any_case(host, "localhost") || slice_ends_with(host, S(".localhost")) ||
           slice_starts_with(host, S("127.")) || slice_is(host, "::1");
}

json_t *github_app_permissions(bool for_org) {
    return json_pack("{ss ss ss ss ss*}", "contents", "write", "pull_requests", "write", "metadata",
                     "read", "emails", "read", "members", for_org ? "read" : NULL);
}
