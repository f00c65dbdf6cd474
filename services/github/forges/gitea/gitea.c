/* A Gitea server. */
#include "services/github/forges/forge.h"
#include "services/github/forges/statuses.h"
#include "services/shared/repo.h"
#include "services/shared/service.h"

#include <inttypes.h>

#define DRAFT_PREFIX "WIP: "

static ForgeServer server_of(const Forges *forges) {
    return forges->settings->forges[FORGE_GITEA];
}

static Throttle *throttle(Forges *forges, const char *repo) {
    return &forges->throttles[FORGE_GITEA];
}

static Rest rest_of(Forges *forges, Arena *arena) {
    return (Rest){
        .http = forges->http,
        .arena = arena,
        .forge = "Gitea",
        .url = arena_printf(arena, "%s/api/v1", server_of(forges).url),
        .bearer = server_of(forges).token,
        .page_size = "limit=50",
        .throttle = throttle(forges, ""),
    };
}

static bool api(Forges *forges, const char *repo, Access access, Arena *arena, Rest *out,
                Error *err) {
    Rest rest = rest_of(forges, arena);
    rest.repo = repo_short_name(repo);
    rest.bearer = access == ACCESS_PUBLIC ? "" : rest.bearer;
    if (!*rest.bearer && access != ACCESS_PUBLIC && access != ACCESS_READ) {
        return fail(err, ERR_MISCONFIGURED, "publishing to %s needs GITEA_TOKEN", repo);
    }
    rest_follow_rename(&rest, IGNORE_ERROR);
    *out = rest;
    return true;
}

static bool remote(Forges *forges, const char *repo, Access access, Arena *arena, Remote *out,
                   Error *err) {
    return forge_remote(forges, repo, access, server_of(forges).url, arena, out, err);
}

static json_t *open_pulls(const Rest *rest, const char *commit, Error *err) {
    return rest_list(rest, REPO_PATH(rest, "%s", "/pulls?state=open"), "", err);
}

/* The list cannot be filtered by head, and /pulls/BASE/HEAD may answer with a closed one. */
static bool find_pull(const Rest *rest, const PullRequest *request, json_t **pull, Error *err) {
    OWNED(json_t) open = open_pulls(rest, "", err);
    for (size_t i = 0; !*pull && i < json_array_size(open); i++) {
        json_t *one = json_array_get(open, i);
        if (text_equal(json_text_at(one, "head.ref"), request->branch) &&
            json_int_at(one, "head.repo_id") == json_int_at(one, "base.repo_id")) {
            *pull = json_incref(one);
        }
    }
    return open != NULL;
}

static bool create_pull(const Rest *rest, const PullRequest *request, json_t **pull, Error *err) {
    json_t *body =
        json_pack("{ss+ ss ss ss}", "title", request->draft ? DRAFT_PREFIX : "", request->title,
                  "head", request->branch, "base", request->base, "body", request->body);
    SCOPED(RestReply) reply = {0};
    if (!rest_send(rest, "POST", REPO_PATH(rest, "%s", "/pulls"), body, &reply, err)) {
        err->transient |= reply.status == 409; /* another attempt got there first */
        return false;
    }
    *pull = reply.body ? json_incref(reply.body) : json_object();
    return true;
}

static bool set_draft(const Rest *rest, const json_t *pull, bool draft, Error *err) {
    Slice title = json_slice_at(pull, "title");
    slice_take_prefix(&title, S(DRAFT_PREFIX));
    SCOPED(RestReply) reply = {0};
    return rest_send(rest, "PATCH", REPO_PATH(rest, "/pulls/%" PRId64, json_int_at(pull, "number")),
                     json_pack("{ss+}", "title", draft ? DRAFT_PREFIX : "", title.data), &reply,
                     err);
}

static const char *identify(Forges *forges, Arena *arena, Error *err) {
    Rest rest = rest_of(forges, arena);
    SCOPED(RestReply) reply = {0};
    if (!*rest.bearer) {
        fail(err, ERR_UNTRIED,
             "GITEA_TOKEN is not set: public repositories work, pull requests do not");
        return NULL;
    }
    /* A token without the `read:user` scope is still good. */
    if (!rest_get(&rest, "/user", &reply, err) && reply.status != 403) {
        error_wrap(err, "check GITEA_URL and GITEA_TOKEN");
        return NULL;
    }
    const char *login = json_text_at(reply.body, "login");
    if (!*login) {
        fail(err, ERR_UNTRIED, "GITEA_TOKEN, as %s answers but does not say whose it is",
             server_of(forges).url);
        return NULL;
    }
    return arena_printf(arena, "%s takes the token of %s", server_of(forges).url, login);
}

/* The search finds strangers' repositories too, but needs no `read:user` scope. */
static json_t *repos(Forges *forges, Arena *arena, Error *err) {
    Rest rest = rest_of(forges, arena);
    json_t *own = rest_list(&rest, "/user/repos", "", err);
    return own || !error_is(err, ERR_FORBIDDEN)
               ? own
               : rest_list(&rest, "/repos/search?sort=updated&order=desc", "data", err);
}

const Forge GITEA_FORGE = {
    .name = "gitea",
    .remote = remote,
    .api = api,
    .throttle = throttle,
    .find_pull = find_pull,
    .create_pull = create_pull,
    .set_draft = set_draft,
    .pulls_with = open_pulls,
    .checks = statuses_read,
    .failures = statuses_failures,
    .template_folders = ":/.gitea:/.github",
    .login_prefix = GITEA_LOGIN_PREFIX,
    .identify = identify,
    .repos = repos,
};
