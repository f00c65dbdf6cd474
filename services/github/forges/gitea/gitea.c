/* A Gitea server. */
#include "services/github/forges/github/compatible.h"
#include "services/shared/repo.h"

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
        .headers = github_headers(),
    };
}

static bool api(Forges *forges, const char *repo, Access access, Arena *arena, Rest *out,
                Error *err) {
    Rest rest = rest_of(forges, arena);
    github_select_repo(&rest, repo_short_name(repo));
    rest.bearer = access == ACCESS_PUBLIC ? "" : rest.bearer;
    if (!*rest.bearer && access != ACCESS_PUBLIC && access != ACCESS_READ) {
        return fail(err, ERR_MISCONFIGURED, "publishing to %s needs GITEA_TOKEN", repo);
    }
    github_follow_rename(&rest, IGNORE_ERROR);
    *out = rest;
    return true;
}

static bool remote(Forges *forges, const char *repo, Access access, Arena *arena, GitRemote *out,
                   Error *err) {
    return forge_remote(forges, repo, access, server_of(forges).url, arena, out, err);
}

static bool open_pulls(const Rest *rest, const char *commit, Pulls *out, Error *err) {
    return github_list_pulls(rest, REPO_PATH(rest, "%s", "/pulls?state=open"), out, err);
}

/* The list cannot be filtered by head, and /pulls/BASE/HEAD may answer with a closed one. */
static bool find_pull(const Rest *rest, const char *branch, Pull *out, Error *err) {
    OWNED(json_t) open = rest_list(rest, REPO_PATH(rest, "%s", "/pulls?state=open"), "", err);
    for (size_t i = 0; !out->state.found && i < json_array_size(open); i++) {
        const json_t *pull = json_array_get(open, i);
        if (text_equal(json_text_at(pull, "head.ref"), branch) &&
            json_int_at(pull, "head.repo_id") == json_int_at(pull, "base.repo_id")) {
            *out = github_pull_of(rest, pull);
        }
    }
    return open != NULL;
}

static bool create_pull(const Rest *rest, const PullRequest *request, Pull *out, Error *err) {
    json_t *body =
        json_pack("{ss+ ss ss ss}", "title", request->draft ? DRAFT_PREFIX : "", request->title,
                  "head", request->branch, "base", request->base, "body", request->body);
    SCOPED(RestReply) reply = {0};
    if (!rest_send(rest, "POST", REPO_PATH(rest, "%s", "/pulls"), body, &reply, err)) {
        err->transient |= reply.status == 409; /* Another attempt got there first. */
        return false;
    }
    *out = github_pull_of(rest, reply.body);
    return true;
}

static bool set_draft(const Rest *rest, const Pull *pull, bool draft, Error *err) {
    Slice title = slice_of(pull->state.title);
    slice_take_prefix(&title, S(DRAFT_PREFIX));
    SCOPED(RestReply) reply = {0};
    return rest_send(rest, "PATCH", REPO_PATH(rest, "/pulls/%" PRId64, pull->state.number),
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
static bool repos(Forges *forges, Arena *arena, Strings *out, Error *err) {
    Rest rest = rest_of(forges, arena);
    if (github_list_repos(&rest, "/user/repos", "", out, err)) {
        return true;
    }
    return error_is(err, ERR_FORBIDDEN) &&
           github_list_repos(&rest, "/repos/search?sort=updated&order=desc", "data", out, err);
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
    .checks = github_statuses,
    .failures = github_failed_statuses,
    .template_folders = {"", ".gitea", ".github"},
    .permission = github_permission,
    .read_pull = github_read_pull,
    .set_body = github_set_body,
    .commit_messages = github_commit_messages,
    .review = github_review,
    .find_comment = github_find_comment,
    .write_comment = github_write_comment,
    .list_folder = github_list_folder,
    .read_file = github_read_file,
    .identify = identify,
    .repos = repos,
};
