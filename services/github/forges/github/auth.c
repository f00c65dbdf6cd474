#include "services/github/forges/github/auth.h"

#include "common/base/clock.h"
#include "common/base/map.h"
#include "proto/github_app.h"
#include "proto/service.h"

#include <inttypes.h>
#include <string.h>

/* GitHub allows ten minutes, and advises dating it back for clocks that differ. */
#define JWT_BACKDATED_S 60
#define JWT_LIFE_S 480
#define INSTALLATIONS_LISTED_MAX 20

static const struct {
    const char *json;
    const char *in_words;
} PERMISSIONS[] = {
    [ACCESS_READ] = {"{\"contents\":\"read\"}", "Contents: read"},
    [ACCESS_PUSH] = {"{\"contents\":\"write\"}", "Contents: write"},
    [ACCESS_PUSH_WORKFLOWS] = {"{\"contents\":\"write\",\"workflows\":\"write\"}",
                               "Contents: write and, as the change touches .github/workflows, "
                               "the `workflows` permission"},
    [ACCESS_PULL_REQUESTS] = {"{\"contents\":\"read\",\"pull_requests\":\"write\"}",
                              "Pull requests: write"},
    [ACCESS_COMMENTS] = {"{\"issues\":\"write\",\"pull_requests\":\"write\"}",
                         "Issues: write and Pull requests: write"},
    [ACCESS_CHECKS] = {"{\"actions\":\"read\",\"checks\":\"read\",\"statuses\":\"read\"}",
                       "Actions: read, Checks: read and Commit statuses: read"},
};

const char *github_app_jwt(Forges *forges, Arena *arena, Error *err) {
    int64_t now_s = clock_now_ms() / SECOND_MS;
    OWNED(json_t) claims =
        json_pack("{sI sI so}", "iat", now_s - JWT_BACKDATED_S, "exp", now_s + JWT_LIFE_S, "iss",
                  json_text(slice_of(forges->settings->github_app_id)));
    SCOPED(Buf) jwt = {0};
    return jwt_sign(&jwt, forges->app_key, json_dump_in(arena, claims), err)
               ? arena_text(arena, buf_slice(&jwt))
               : NULL;
}

static bool explain_app_failure(const RestReply *reply, const char *repo, Access access,
                                Error *err) {
    if (reply->status == 401) {
        return error_wrap(err, "check GITHUB_APP_ID, GITHUB_APP_PRIVATE_KEY and this host's clock");
    }
    if (reply->status == 404) {
        return fail(err, ERR_REPO_NOT_FOUND,
                    "%s does not exist, or the GitHub App is not installed "
                    "on it",
                    repo);
    }
    if (reply->status == 301) {
        return fail(err, ERR_REPO_NOT_FOUND, "%s has been renamed or moved; use its new name",
                    repo);
    }
    if (reply->status == 422) {
        return fail(err, ERR_FORBIDDEN, "on %s, the GitHub App needs %s (%s)", repo,
                    PERMISSIONS[access].in_words, err->message);
    }
    return false;
}

Rest github_rest(Forges *forges, const char *bearer, Arena *arena) {
    return (Rest){forges->http, arena,         "GitHub", github_api_url(forges->settings, arena),
                  bearer,       "per_page=100"};
}

/* One that has been renamed is known only by the id in the redirect. */
static json_t *scope_of(const char *repo, const RestReply *installation) {
    Slice moved = slice_of(installation->moved_to);
    int64_t id = 0;
    if (slice_take_prefix(&moved, S("/repositories/")) &&
        slice_to_int(slice_split(&moved, '/'), &id)) {
        return json_pack("{s[I]}", "repository_ids", id);
    }
    return json_pack("{s[s]}", "repositories", basename(repo));
}

static const char *token_in(const RestReply *reply, Arena *arena, Error *err) {
    Slice minted = json_slice_at(reply->body, "token");
    if (minted.len == 0 || !slice_is_word(minted, GITHUB_TOKEN_MARKS)) {
        fail(err, ERR_GITHUB, "GitHub's answer holds no token");
        return NULL;
    }
    return arena_text(arena, minted);
}

static bool mint(Forges *forges, Access access, Rest *rest, Error *err) {
    Arena *arena = rest->arena;
    const char *repo = rest->repo;
    Rest app = github_rest(forges, github_app_jwt(forges, arena, err), arena);
    SCOPED(RestReply) reply = {0};
    if (!app.bearer || !rest_get(&app, REPO_PATH(rest, "%s", "/installation"), &reply, err)) {
        return explain_app_failure(&reply, repo, access, err);
    }
    const char *path = arena_printf(arena, "/app/installations/%" PRId64 "/access_tokens",
                                    json_int_at(reply.body, "id"));
    bool moved = reply.moved_to != NULL;
    json_t *scope = scope_of(repo, &reply);
    json_object_set_new(scope, "permissions", json_parse(slice_of(PERMISSIONS[access].json), err));
    if (!rest_send(&app, "POST", path, scope, &reply, err)) {
        return explain_app_failure(&reply, repo, access, err);
    }
    if (!(rest->bearer = token_in(&reply, arena, err))) {
        return false;
    }
    if (moved) {
        rest_follow_rename(rest);
    }
    return true;
}

bool github_api(Forges *forges, const char *repo, Access access, Arena *arena, Rest *out,
                Error *err) {
    Rest rest = github_rest(forges, "", arena);
    Slice name = slice_of(repo);
    uint64_t account = forges->app_key ? hash_bytes(slice_split(&name, '/')) : 0;
    rest.repo = repo;
    if (access == ACCESS_PUBLIC) {
        *out = rest;
        return true;
    }
    rest.throttle = &forges->github_throttles[account % GITHUB_THROTTLES];
    if (forges->app_key) {
        if (!mint(forges, access, &rest, err)) {
            return false;
        }
    } else if (*forges->settings->github_token) {
        rest.bearer = forges->settings->github_token;
        rest_follow_rename(&rest);
    } else if (access != ACCESS_READ) {
        return fail(err, ERR_MISCONFIGURED,
                    "publishing to %s needs GITHUB_TOKEN, or GITHUB_APP_ID and "
                    "GITHUB_APP_PRIVATE_KEY",
                    repo);
    }
    *out = rest;
    return true;
}

const char *github_identify(Forges *forges, Arena *arena, Error *err) {
    bool app = forges->app_key != NULL;
    const char *bearer = app ? github_app_jwt(forges, arena, err) : forges->settings->github_token;
    if (bearer && !*bearer) {
        fail(err, ERR_UNTRIED,
             "no credentials are set: public and local repositories work, pull requests do not");
        return NULL;
    }
    SCOPED(RestReply) reply = {0};
    Rest rest = github_rest(forges, bearer, arena);
    bool known = bearer && rest_get(&rest, app ? "/app" : "/user", &reply, err);
    const char *url = url_without_login(github_api_url(forges->settings, arena), arena);
    if (known) {
        return arena_printf(arena, "%s knows us as %s", url,
                            json_text_at(reply.body, app ? "slug" : "login"));
    }
    /* Some kinds of token are good, and yet belong to no user. */
    if (reply.status == 403) {
        fail(err, ERR_UNTRIED, "the credentials, as %s answers but does not say whose they are",
             url);
    } else {
        error_wrap(err, "check %s%s", reply.status == 404 ? "GITHUB_API_URL and " : "",
                   app ? "GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY" : "GITHUB_TOKEN");
    }
    return NULL;
}

static json_t *installation_repos(Forges *forges, const Rest *app, int64_t id, Error *err) {
    const char *path = arena_printf(app->arena, "/app/installations/%" PRId64 "/access_tokens", id);
    SCOPED(RestReply) minted = {0};
    if (!rest_send(app, "POST", path, json_pack("{s{ss}}", "permissions", "metadata", "read"),
                   &minted, err)) {
        /* One that is suspended reaches nothing. */
        return minted.status == 403 && !err->transient ? json_array() : NULL;
    }
    const char *token = token_in(&minted, app->arena, err);
    Rest rest = github_rest(forges, token, app->arena);
    return token ? rest_list(&rest, "/installation/repositories", "repositories", err) : NULL;
}

json_t *github_repos(Forges *forges, Arena *arena, Error *err) {
    if (!forges->app_key) {
        Rest rest = github_rest(forges, forges->settings->github_token, arena);
        return rest_list(&rest, "/user/repos?sort=pushed", "", err);
    }
    Rest app = github_rest(forges, github_app_jwt(forges, arena, err), arena);
    OWNED(json_t) installations =
        app.bearer ? rest_list(&app, "/app/installations", "", err) : NULL;
    OWNED(json_t) all = installations ? json_array() : NULL;
    for (size_t i = 0; i < min_size(json_array_size(installations), INSTALLATIONS_LISTED_MAX);
         i++) {
        int64_t id = json_int_at(json_array_get(installations, i), "id");
        OWNED(json_t) some = installation_repos(forges, &app, id, err);
        if (!some) {
            return NULL;
        }
        json_array_extend(all, some);
    }
    return STEAL(all);
}
