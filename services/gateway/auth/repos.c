#include "services/gateway/auth/repos.h"

#include "proto/repo.h"
#include "services/gateway/auth/access.h"
#include "services/gateway/auth/github.h"
#include "services/gateway/store/grants.h"
#include "services/gateway/store/identities.h"

#define RENEWAL_MS (PROVIDER_CALL_MS + 5 * SECOND_MS)
#define RENEWAL_PAUSE_MS 100
#define PAGE_REPOS 100
#define PAGES_MAX 10

static const char *context_of(const char *user, Arena *arena) {
    return arena_printf(arena, "github tokens %s", user);
}

Slice github_tokens_seal(const Gateway *gateway, const char *user, Slice tokens, Arena *arena) {
    return tokens.len && gateway->keys.count
               ? seal(arena, gateway->keys.items, context_of(user, arena), tokens)
               : S("");
}

static json_t *renew(Call *call, const Provider *github, const json_t *old) {
    const char *user = call->caller.user;
    /* GitHub takes a refresh token once, so its answer must not be lost to a cancellation. */
    SCOPED(Shield) shield = fiber_shield();
    OWNED(json_t) tokens = github_tokens_renew(github, old, &call->err);
    if (!tokens && !error_is(&call->err, "bad_refresh_token")) {
        return NULL;
    }
    Slice text = tokens ? json_dump_in(call->arena, tokens) : S("");
    if (!identity_keep_tokens(call->gateway->database, user, github->issuer,
                              github_tokens_seal(call->gateway, user, text, call->arena),
                              &call->err)) {
        return NULL;
    }
    if (!tokens) {
        fail(&call->err, ERR_UNAUTHORIZED, "the tokens have expired");
    }
    return STEAL(tokens);
}

/* Fails as ERR_UNAUTHORIZED if there are none that work. One request at a time renews them. */
static json_t *tokens_of(Call *call, const Provider *github) {
    PgPool *database = call->gateway->database;
    const char *user = call->caller.user;
    Deadline patience = deadline_in(RENEWAL_MS + SECOND_MS);
    do {
        Slice sealed;
        Slice text;
        if (!identity_tokens(database, user, github->issuer, call->arena, &sealed, &call->err)) {
            return NULL;
        }
        if (!sealed.len || !unseal(call->arena, call->gateway->keys, context_of(user, call->arena),
                                   sealed, &text, IGNORE_ERROR)) {
            fail(&call->err, ERR_UNAUTHORIZED, "there are no tokens");
            return NULL;
        }
        OWNED(json_t) tokens = json_parse(text, &call->err);
        if (!github_tokens_are_stale(tokens)) {
            return STEAL(tokens);
        }
        if (identity_begin_renewal(database, user, sealed, RENEWAL_MS)) {
            return renew(call, github, tokens);
        }
    } while (deadline_left_ms(patience) && fiber_sleep(RENEWAL_PAUSE_MS, IGNORE_ERROR));
    fail_transient(&call->err, ERR_UNAVAILABLE, "a user's GitHub tokens are still being renewed");
    return NULL;
}

static bool deny(Call *call, const char *repo, bool to_push, const char *remedy) {
    return fail(&call->err, ERR_REPO_DENIED, "you may not %s %s: %sask an admin for a grant",
                to_push ? "push to" : "use", repo, remedy);
}

static bool ask_github(Call *call, const Provider *github, const char *repo, bool to_push) {
    OWNED(json_t) tokens = tokens_of(call, github);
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

bool repo_reachable(Call *call, const char *repo, bool to_push) {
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
    const Provider *github = providers_find(&gateway->providers, PROVIDER_GITHUB);
    return github && gateway->keys.count && repo_is_on_github(repo)
               ? ask_github(call, github, repo, to_push)
               : deny(call, repo, to_push, "");
}

bool repos_of_account(Call *call, Strings *out) {
    const Provider *github = providers_find(&call->gateway->providers, PROVIDER_GITHUB);
    if (!github || !call->gateway->keys.count) {
        return true;
    }
    OWNED(json_t) tokens = tokens_of(call, github);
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
