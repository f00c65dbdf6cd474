#include "services/github/forges/github/auth.h"

#include "services/github/forges/github/compatible.h"
#include "services/shared/github_app.h"

#include <inttypes.h>
#include <string.h>

/* GitHub allows ten minutes, and advises dating it back for clocks that differ. */
#define JWT_BACKDATED_S 60
#define JWT_LIFE_S 480
#define INSTALLATIONS_LISTED_MAX 20
#define TOKEN_LIFE_MS HOUR_MS
/* GitHub's own client allows five seconds for a new token to be accepted everywhere. */
#define TOKEN_YOUNG_MS (10 * SECOND_MS)
/* A job that takes a kept token has at least this long to use it. */
#define TOKEN_MARGIN_MS (10 * MINUTE_MS)

static const struct {
    const char *json;
    const char *in_words;
} PERMISSIONS[] = {
    [ACCESS_READ] = {"{\"contents\":\"read\"}", "Contents: read"},
    [ACCESS_PUSH] = {"{\"contents\":\"write\"}", "Contents: write"},
    [ACCESS_PUSH_WORKFLOWS] = {"{\"contents\":\"write\",\"workflows\":\"write\"}",
                               "Contents: write and the `workflows` permission"},
    [ACCESS_PULL_REQUESTS] = {"{\"contents\":\"read\",\"pull_requests\":\"write\"}",
                              "Pull requests: write"},
    [ACCESS_DRAFTS] = {"{\"contents\":\"write\",\"pull_requests\":\"write\"}",
                       "Contents: write and Pull requests: write"},
    [ACCESS_COMMENTS] = {"{\"issues\":\"write\",\"pull_requests\":\"write\"}",
                         "Issues: write and Pull requests: write"},
    [ACCESS_THREADS] = {"{\"contents\":\"read\",\"issues\":\"read\",\"pull_requests\":\"read\"}",
                        "Contents: read, Issues: read and Pull requests: read"},
    [ACCESS_CHECKS] = {"{\"actions\":\"read\",\"checks\":\"read\",\"statuses\":\"read\"}",
                       "Actions: read, Checks: read and Commit statuses: read"},
};

const char *github_app_jwt(Forges *forges, Arena *arena, Error *err) {
    int64_t now_s = clock_now_ms() / SECOND_MS;
    OWNED(json_t) claims =
        json_pack("{sI sI so}", "iat", now_s - JWT_BACKDATED_S, "exp", now_s + JWT_LIFE_S, "iss",
                  json_text(slice_of(forges->settings->github_app_id)));
    return jwt_sign(forges->app_key, claims, arena, err);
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
    return (Rest){forges->http,
                  arena,
                  "GitHub",
                  github_api_url(forges->settings, arena),
                  bearer,
                  "per_page=100",
                  .headers = github_headers()};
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

/* The one with this scope, or else the one that is the least loss. */
static KeptToken *place_for(Forges *forges, const char *scope) {
    KeptToken *oldest = forges->github_tokens;
    for (size_t i = 0; i < GITHUB_TOKENS_KEPT; i++) {
        KeptToken *token = &forges->github_tokens[i];
        if (slice_is(buf_slice(&token->scope), scope)) {
            return token;
        }
        if (token->kept_until.monotonic_ms < oldest->kept_until.monotonic_ms) {
            oldest = token;
        }
    }
    return oldest;
}

static KeptToken *find_token(Forges *forges, const char *scope) {
    KeptToken *token = place_for(forges, scope);
    bool kept = slice_is(buf_slice(&token->scope), scope) && deadline_left_ms(token->kept_until);
    return kept ? token : NULL;
}

/*
 * Returns NULL if the reply holds none. Jobs that mint at once all take the first token to come,
 * since only jobs with one credential can share a fetch.
 */
static KeptToken *keep_token(Forges *forges, const char *scope, const json_t *minted, Error *err) {
    KeptToken *earlier = find_token(forges, scope);
    if (earlier) {
        return earlier;
    }
    Slice text = json_slice_at(minted, "token");
    if (text.len == 0 || !slice_is_word(text, GITHUB_TOKEN_MARKS)) {
        fail(err, ERR_GITHUB, "GitHub's answer holds no token");
        return NULL;
    }
    int64_t life_ms = TOKEN_LIFE_MS;
    int64_t expires_ms = 0;
    if (clock_parse(json_text_at(minted, "expires_at"), "%Y-%m-%dT%H:%M:%S", &expires_ms)) {
        life_ms = min_int(max_int(expires_ms - clock_now_ms(), 0), life_ms);
    }
    KeptToken *token = place_for(forges, scope);
    buf_set(&token->scope, slice_of(scope));
    buf_set(&token->text, text);
    token->young_until = deadline_in(min_int(TOKEN_YOUNG_MS, life_ms));
    token->kept_until = deadline_in(max_int(life_ms - TOKEN_MARGIN_MS, 0));
    return token;
}

/* Gives `rest` a token of the installation, which is minted unless one is kept. Steals `wanted`. */
static bool take_token(Forges *forges, const Rest *app, const json_t *installation, json_t *wanted,
                       RestReply *reply, Rest *rest, Error *err) {
    OWNED(json_t) body = wanted;
    Arena *arena = rest->arena;
    const char *path = arena_printf(arena, "/app/installations/%" PRId64 "/access_tokens",
                                    json_int_at(installation, "id"));
    /* With what is granted in it, a permission that has been withdrawn is not used again. */
    OWNED(json_t) identity =
        json_pack("[s O O?]", path, body, json_at(installation, "permissions"));
    const char *scope = json_dump_in(arena, identity).data;
    KeptToken *token = find_token(forges, scope);
    bool kept = token != NULL;
    if (!kept && (!rest_send(app, "POST", path, STEAL(body), reply, err) ||
                  !(token = keep_token(forges, scope, reply->body, err)))) {
        return false;
    }
    rest->bearer = arena_text(arena, buf_slice(&token->text));
    rest->age = (TokenAge){token->young_until, kept && !deadline_left_ms(token->young_until),
                           &token->kept_until};
    return true;
}

/* The installation is looked up each time, as that shows a repository that has moved or left it. */
static bool act_as_installation(Forges *forges, Access access, Rest *rest, Error *err) {
    Arena *arena = rest->arena;
    const char *repo = rest->repo;
    Rest app = github_rest(forges, github_app_jwt(forges, arena, err), arena);
    SCOPED(RestReply) reply = {0};
    if (!app.bearer || !rest_get(&app, REPO_PATH(rest, "%s", "/installation"), &reply, err)) {
        return explain_app_failure(&reply, repo, access, err);
    }
    bool moved = reply.moved_to != NULL;
    json_t *scope = scope_of(repo, &reply);
    json_object_set_new(scope, "permissions", json_parse(slice_of(PERMISSIONS[access].json), err));
    if (!take_token(forges, &app, reply.body, scope, &reply, rest, err)) {
        return explain_app_failure(&reply, repo, access, err);
    }
    return !moved || github_follow_rename(rest, err);
}

Throttle *github_throttle(Forges *forges, const char *repo) {
    Slice name = slice_of(repo);
    uint64_t account = forges->app_key ? hash_bytes(slice_split(&name, '/')) : 0;
    return &forges->github_throttles[account % GITHUB_THROTTLES];
}

bool github_api(Forges *forges, const char *repo, Access access, Arena *arena, Rest *out,
                Error *err) {
    Rest rest = github_rest(forges, "", arena);
    github_select_repo(&rest, repo);
    if (access == ACCESS_PUBLIC) {
        *out = rest;
        return true;
    }
    rest.throttle = github_throttle(forges, repo);
    if (forges->app_key) {
        if (!act_as_installation(forges, access, &rest, err)) {
            return false;
        }
    } else if (*forges->settings->github_token) {
        rest.bearer = forges->settings->github_token;
        github_follow_rename(&rest, IGNORE_ERROR);
    } else if (access != ACCESS_READ && access != ACCESS_THREADS) {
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

static bool add_installation_repos(Forges *forges, const Rest *app, const json_t *installation,
                                   Strings *out, Error *err) {
    SCOPED(RestReply) minted = {0};
    Rest rest = github_rest(forges, "", app->arena);
    if (!take_token(forges, app, installation,
                    json_pack("{s{ss}}", "permissions", "metadata", "read"), &minted, &rest, err)) {
        /* One that is suspended reaches nothing. */
        return minted.status == 403 && !err->transient;
    }
    return github_list_repos(&rest, "/installation/repositories", "repositories", out, err);
}

bool github_repos(Forges *forges, Arena *arena, Strings *out, Error *err) {
    if (!forges->app_key) {
        Rest rest = github_rest(forges, forges->settings->github_token, arena);
        return github_list_repos(&rest, "/user/repos?sort=pushed", "", out, err);
    }
    Rest app = github_rest(forges, github_app_jwt(forges, arena, err), arena);
    OWNED(json_t) installations =
        app.bearer ? rest_list(&app, "/app/installations", "", err) : NULL;
    for (size_t i = 0; i < min_size(json_array_size(installations), INSTALLATIONS_LISTED_MAX);
         i++) {
        if (!add_installation_repos(forges, &app, json_array_get(installations, i), out, err)) {
            return false;
        }
    }
    return installations != NULL;
}
