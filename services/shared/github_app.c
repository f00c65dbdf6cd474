#include "services/shared/github_app.h"

#include "common/http/dial.h"

#include <string.h>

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

const char *co_author_of(const char *name, const char *email, Arena *arena) {
    bool sound =
        *name && strchr(email, '@') && !strpbrk(name, "<>\r\n") && !strpbrk(email, "<> \r\n");
    return sound ? arena_printf(arena, "%s <%s>", name, email) : "";
}

const char *github_co_author(const Settings *settings, const char *login, const char *account,
                             Arena *arena) {
    UrlParts server;
    return url_parse(settings->github_server_url, arena, &server, IGNORE_ERROR)
               ? co_author_of(login,
                              arena_printf(arena, "%s+%s@users.noreply.%s", account, login,
                                           server.address.host),
                              arena)
               : "";
}

json_t *github_app_events(void) {
    return strings_json(STRINGS("push", "issues", "issue_comment", "pull_request",
                                "pull_request_review", "pull_request_review_comment", "check_suite",
                                "status", "repository"));
}

json_t *github_app_permissions(bool for_org) {
    json_t *permissions = json_pack("{ss*}", "members", for_org ? "read" : NULL);
    EACH (name, STRINGS("contents", "pull_requests", "issues")) {
        json_object_set_new(permissions, *name, json_string("write"));
    }
    EACH (name, STRINGS("metadata", "emails", "checks", "statuses", "actions")) {
        json_object_set_new(permissions, *name, json_string("read"));
    }
    return permissions;
}
