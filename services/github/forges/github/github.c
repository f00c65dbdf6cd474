#include "common/crypto/encoding.h"
#include "common/io/fault.h"
#include "proto/repo.h"
#include "services/github/forges/body.h"
#include "services/github/forges/github/api.h"
#include "services/github/forges/github/auth.h"

#include <inttypes.h>

static bool holds(const char *repo) {
    return !repo_is_local(repo);
}

static bool remote(Forges *forges, const char *repo, Access access, Arena *arena, Remote *out,
                   Error *err) {
    const char *token = NULL;
    if (!repo_resolve(slice_of(repo), forges->settings, arena, err) ||
        !github_token(forges, repo, access, arena, &token, err)) {
        return false;
    }
    SCOPED(Buf) header = {0};
    buf_add(&header, S("Basic "));
    base64_encode(&header, slice_of(arena_printf(arena, "x-access-token:%s", token)));
    *out = (Remote){
        .name = repo,
        .url = arena_printf(arena, "%s/%s.git", forges->settings->github_server_url, repo),
        .authorization = *token ? arena_text(arena, buf_slice(&header)) : NULL,
    };
    return true;
}

static bool read_pull(const json_t *pull, Arena *arena, PullRequestResult *out, Error *err) {
    *out = (PullRequestResult){arena_text(arena, json_slice_at(pull, "html_url")),
                               json_int_at(pull, "number")};
    return *out->url || fail(err, ERR_GITHUB, "GitHub's answer holds no pull request");
}

static bool update_check(Forges *forges, const char *token, const PullRequest *request,
                         const json_t *pull, Arena *arena, Error *err) {
    const char *before = json_text_at(pull, "body");
    const char *after = body_with_check(before, request->check, arena);
    const char *path =
        arena_printf(arena, "/repos/%s/pulls/%" PRId64, request->repo, json_int_at(pull, "number"));
    SCOPED(ApiReply) reply = {0};
    return text_equal(before, after) ||
           api_send(forges, token, "PATCH", path, json_pack("{ss}", "body", after), &reply, err);
}

/* Leaves `out` alone if none is open. */
static bool find_open(Forges *forges, const char *token, const PullRequest *request, Arena *arena,
                      PullRequestResult *out, Error *err) {
    Slice repo = slice_of(request->repo);
    SCOPED(Buf) path = {0};
    buf_printf(&path, "/repos/%s/pulls?state=open&head=", request->repo);
    percent_encode(&path, slice_split(&repo, '/'));
    buf_add_byte(&path, ':');
    percent_encode(&path, slice_of(request->branch));
    SCOPED(ApiReply) reply = {0};
    if (!api_call(forges, token, path.data, NULL, &reply, err)) {
        return false;
    }
    for (size_t i = 0; i < json_array_size(reply.body); i++) {
        const json_t *pull = json_array_get(reply.body, i);
        if (text_equal(json_text_at(pull, "head.ref"), request->branch)) {
            return update_check(forges, token, request, pull, arena, err) &&
                   read_pull(pull, arena, out, err);
        }
    }
    return true;
}

static bool create(Forges *forges, const char *token, const PullRequest *request, Job *job,
                   PullRequestResult *out, Error *err) {
    Arena *arena = &job->arena;
    FAULT_POINT("before-effect", JOB_PULL_REQUEST.kind);
    if (!job_confirm(job, &(Deadline){0}, err)) {
        return false;
    }
    json_t *body =
        json_pack("{ss ss ss ss}", "title", request->title, "head", request->branch, "base",
                  request->base, "body", body_with_check(request->body, request->check, arena));
    SCOPED(ApiReply) reply = {0};
    if (api_call(forges, token, arena_printf(arena, "/repos/%s/pulls", request->repo), body, &reply,
                 err)) {
        FAULT_POINT("after-effect", JOB_PULL_REQUEST.kind);
        return read_pull(reply.body, arena, out, err);
    }
    /* Another attempt got there first; the next will find its pull request. */
    err->transient |= slice_contains(slice_of(err->message), S("pull request already exists"));
    return slice_contains(slice_of(err->message), S("No commits between"));
}

/* An open one has been updated by the push, and the rest of its text may be somebody else's by now.
 */
static bool pull_request(Forges *forges, const PullRequest *request, Job *job,
                         PullRequestResult *out, Error *err) {
    Arena *arena = &job->arena;
    const char *token = NULL;
    return (github_token(forges, request->repo, ACCESS_PULL_REQUESTS, arena, &token, err) &&
            find_open(forges, token, request, arena, out, err) &&
            (out->url || create(forges, token, request, job, out, err))) ||
           error_wrap(err, "the branch %s was pushed, but its pull request could not be opened",
                      request->branch);
}

const Forge GITHUB_FORGE = {.holds = holds, .remote = remote, .pull_request = pull_request};
