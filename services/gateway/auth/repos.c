#include "services/gateway/auth/repos.h"

#include "services/gateway/auth/access.h"
#include "services/gateway/auth/github.h"
#include "services/gateway/auth/tokens.h"
#include "services/gateway/store/grants.h"
#include "services/shared/repo.h"

#define PAGE_REPOS 100
#define PAGES_MAX 10

static bool deny(Call *call, const char *repo, bool to_push, const char *remedy) {
    return fail(&call->err, ERR_REPO_DENIED, "you may not %s %s: %sask an admin for a grant",
                to_push ? "push to" : "use", repo, remedy);
}

static bool ask_github(Call *call, IdentityProvider *github, const char *repo, bool to_push) {
    OWNED(json_t) tokens = tokens_get(call->gateway, github, call->caller.user, &call->err);
    const char *path = arena_printf(call->arena, "/repos/%s", repo);
    OWNED(json_t) found = tokens ? github_get(github, tokens, path, &call->err) : NULL;
    if (!found && error_is(&call->err, ERR_UNAUTHORIZED)) {
        return deny(call, repo, to_push, "sign in with GitHub or connect it, or ");
    }
    if (!found && (call->err.transient || !tokens)) {
        return fail_transient(&call->err, ERR_UNAVAILABLE, "%s", call->err.message);
    }
    bool pushes = json_is_true(json_at(found, "permissions.push"));
    const char *access = pushes ? GRANT_PUSH : found ? GRANT_READ : "";
    return repo_check_note(call->gateway->database, call->caller.user, repo, access, &call->err) &&
           (pushes || (found && !to_push) ||
            deny(call, repo, to_push,
                 "your GitHub account cannot, or the App is not installed there; "));
}

bool repo_accessible(Call *call, const char *repo, bool to_push) {
    Gateway *gateway = call->gateway;
    Strings patterns = {0};
    if (!grants_held(gateway->database, call->caller.user, repo, to_push,
                     gateway->settings->repo_check_s, call->arena, &patterns, &call->err)) {
        return false;
    }
    EACH (pattern, patterns) {
        if (repo_pattern_matches(*pattern, repo)) {
            return true;
        }
    }
    IdentityProvider *github = providers_find(&gateway->providers, PROVIDER_GITHUB);
    return github && gateway->keys.count && repo_is_on_github(repo)
               ? ask_github(call, github, repo, to_push)
               : deny(call, repo, to_push, "");
}

bool repos_of_account(Call *call, Strings *out) {
    IdentityProvider *github = providers_find(&call->gateway->providers, PROVIDER_GITHUB);
    if (!github || !call->gateway->keys.count) {
        return true;
    }
    OWNED(json_t) tokens = tokens_get(call->gateway, github, call->caller.user, &call->err);
    size_t count = PAGE_REPOS;
    for (int page = 1; page <= PAGES_MAX && count == PAGE_REPOS; page++) {
        const char *path = arena_printf(call->arena, "/user/repos?sort=pushed&per_page=%d&page=%d",
                                        PAGE_REPOS, page);
        OWNED(json_t) found = tokens ? github_get(github, tokens, path, &call->err) : NULL;
        if (!found) {
            return error_is(&call->err, ERR_UNAUTHORIZED);
        }
        count = json_array_size(found);
        for (size_t i = 0; i < count; i++) {
            Slice name = json_slice_at(json_array_get(found, i), "full_name");
            if (repo_name_valid(name)) {
                strings_add(call->arena, out, arena_text(call->arena, name));
            }
        }
    }
    return true;
}
