#include "common/crypto/encoding.h"
#include "services/github/forges/github/auth.h"
#include "services/github/forges/github/checks.h"

static bool remote(Forges *forges, const char *repo, Access access, Arena *arena, Remote *out,
                   Error *err) {
    return forge_remote(forges, repo, access, forges->settings->github_server_url, arena, out, err);
}

static bool find_pull(const Rest *rest, const PullRequest *request, json_t **pull, Error *err) {
    Slice repo = slice_of(rest->repo);
    SCOPED(Buf) head = {0};
    percent_encode(&head, slice_split(&repo, '/'));
    buf_add_byte(&head, ':');
    percent_encode(&head, slice_of(request->branch));
    OWNED(json_t) open =
        rest_list(rest, REPO_PATH(rest, "/pulls?state=open&head=%s", head.data), "", err);
    for (size_t i = 0; !*pull && i < json_array_size(open); i++) {
        if (text_equal(json_text_at(json_array_get(open, i), "head.ref"), request->branch)) {
            *pull = json_incref(json_array_get(open, i));
        }
    }
    return open != NULL;
}

static bool post_pull(const Rest *rest, const PullRequest *request, bool draft, RestReply *reply,
                      Error *err) {
    json_t *body = json_pack("{ss ss ss ss sb}", "title", request->title, "head", request->branch,
                             "base", request->base, "body", request->body, "draft", draft);
    return rest_send(rest, "POST", REPO_PATH(rest, "%s", "/pulls"), body, reply, err);
}

static bool says(const Error *err, Slice words) {
    return slice_contains(slice_of(err->message), words);
}

static bool create_pull(const Rest *rest, const PullRequest *request, json_t **pull, Error *err) {
    SCOPED(RestReply) reply = {0};
    /* Some plans have no drafts in private repositories. */
    if (post_pull(rest, request, request->draft, &reply, err) ||
        (request->draft && reply.status == 422 && says(err, S("raft pull request")) &&
         post_pull(rest, request, false, &reply, err))) {
        *pull = reply.body ? json_incref(reply.body) : json_object();
        return true;
    }
    /* Another attempt got there first; the next will find its pull request. */
    if (says(err, S("pull request already exists"))) {
        err->transient = err->counted = true;
    }
    return says(err, S("No commits between"));
}

/* Only GraphQL can do this. Enterprise Server has that at /api/graphql, beside /api/v3. */
static bool set_draft(const Rest *rest, const json_t *pull, bool draft, Error *err) {
    Rest graph = *rest;
    Slice url = slice_of(rest->url);
    slice_take_suffix(&url, S("/v3"));
    graph.url = arena_text(rest->arena, url);
    const char *mutation = arena_printf(
        rest->arena, "mutation($id: ID!) { %s(input: {pullRequestId: $id}) { clientMutationId } }",
        draft ? "convertPullRequestToDraft" : "markPullRequestReadyForReview");
    json_t *body = json_pack("{ss s{ss}}", "query", mutation, "variables", "id",
                             json_text_at(pull, "node_id"));
    SCOPED(RestReply) reply = {0};
    if (!rest_send(&graph, "POST", "/graphql", body, &reply, err)) {
        return false;
    }
    const json_t *refusal = json_array_get(json_at(reply.body, "errors"), 0);
    if (refusal) {
        error_set(err, ERR_GITHUB, text_equal(json_text_at(refusal, "type"), "RATE_LIMITED"),
                  "GitHub answered: %.300s", json_text_at(refusal, "message"));
    }
    return !refusal;
}

static json_t *pulls_with(const Rest *rest, const char *commit, Error *err) {
    return rest_list(rest, REPO_PATH(rest, "/commits/%s/pulls", commit), "", err);
}

const Forge GITHUB_FORGE = {
    .name = "github",
    .remote = remote,
    .api = github_api,
    .throttle = github_throttle,
    .find_pull = find_pull,
    .create_pull = create_pull,
    .set_draft = set_draft,
    .pulls_with = pulls_with,
    .checks = github_checks,
    .failures = github_failures,
    .template_folders = "/.github::/docs",
    .login_prefix = "",
    .identify = github_identify,
    .repos = github_repos,
};
