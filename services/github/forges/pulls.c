#include "services/github/forges/pulls.h"

#include "common/base/log.h"
#include "common/io/fault.h"
#include "services/github/forges/body.h"
#include "services/shared/repo.h"

#include <inttypes.h>

static bool is_absence(const Error *err) {
    return error_is(err, ERR_REPO_NOT_FOUND) && !err->transient;
}

bool forge_permission(Forges *forges, const PermissionRequest *request, Arena *arena,
                      PermissionResult *out, Error *err) {
    Rest rest;
    SCOPED(RestReply) reply = {0};
    out->permission = PERMISSION_NONE;
    Slice login = slice_of(request->login);
    const char *prefix = forge_of(forges, request->repo)->login_prefix;
    if (!prefix || !slice_take_prefix(&login, slice_of(prefix)) || !login_valid(login)) {
        return true;
    }
    if (!forge_api(forges, request->repo, ACCESS_READ, arena, &rest, err) ||
        !rest_get(&rest, REPO_PATH(&rest, "/collaborators/%s/permission", login.data), &reply,
                  err)) {
        return is_absence(err);
    }
    const char *level = json_text_at(reply.body, "permission");
    if (text_equal(level, "read")) {
        out->permission = PERMISSION_READ;
    }
    EACH (enough, STRINGS("write", "admin", "owner")) {
        out->permission = text_equal(level, *enough) ? PERMISSION_WRITE : out->permission;
    }
    return true;
}

static bool is_from_fork(const json_t *pull) {
    const char *head_repo = json_text_at(pull, "head.repo.full_name");
    /* On Gitea, any reader can push a head that is no branch to the repository itself. */
    return !*head_repo || !text_equal(head_repo, json_text_at(pull, "base.repo.full_name")) ||
           slice_starts_with(json_slice_at(pull, "head.ref"), S("refs/"));
}

/* Leaves `*number` 0 if there is none. Of several, an agent's is preferred. */
static bool find_by_head(const Forges *forges, const Rest *rest, const PullLookup *lookup,
                         int64_t *number, Error *err) {
    OWNED(json_t) pulls = forge_of(forges, lookup->repo)->pulls_with(rest, lookup->commit, err);
    for (size_t i = 0; i < json_array_size(pulls); i++) {
        const json_t *pull = json_array_get(pulls, i);
        if (text_equal(json_text_at(pull, "head.sha"), lookup->commit) &&
            text_equal(json_text_at(pull, "state"), "open") && !is_from_fork(pull) &&
            (!*number ||
             slice_starts_with(json_slice_at(pull, "head.ref"), S(AGENT_BRANCH_PREFIX)))) {
            *number = json_int_at(pull, "number");
        }
    }
    return pulls != NULL;
}

bool forge_pull(Forges *forges, const PullLookup *lookup, Arena *arena, PullState *out,
                Error *err) {
    Rest rest;
    SCOPED(RestReply) reply = {0};
    int64_t number = lookup->number;
    if (!forge_api(forges, lookup->repo, ACCESS_PULL_REQUESTS, arena, &rest, err) ||
        (*lookup->commit && !find_by_head(forges, &rest, lookup, &number, err))) {
        return is_absence(err);
    }
    if (!number || !rest_get(&rest, REPO_PATH(&rest, "/pulls/%" PRId64, number), &reply, err)) {
        return !number || is_absence(err);
    }
    const json_t *pull = reply.body;
    const char *head_repo = forge_text_at(&rest, pull, "head.repo.full_name");
    *out = (PullState){
        .found = true,
        .url = forge_text_at(&rest, pull, "html_url"),
        .title = forge_text_at(&rest, pull, "title"),
        .state = forge_text_at(&rest, pull, "state"),
        .merged = json_is_true(json_at(pull, "merged")),
        .draft = json_is_true(json_at(pull, "draft")),
        .head_branch = forge_text_at(&rest, pull, "head.ref"),
        .head_commit = forge_text_at(&rest, pull, "head.sha"),
        .head_repo = *head_repo ? repo_beside(lookup->repo, head_repo, arena) : "",
        .from_fork = is_from_fork(pull),
        .number = number,
        .base = forge_text_at(&rest, pull, "base.ref"),
    };
    if (lookup->with_checks && object_id_valid(slice_of(out->head_commit))) {
        out->checks_known =
            forge_api(forges, lookup->repo, ACCESS_CHECKS, arena, &rest, err) &&
            forge_of(forges, lookup->repo)->checks(&rest, out->head_commit, &out->checks, err);
        return out->checks_known || !err->transient;
    }
    return true;
}

/* Some plans have no drafts. The body still says how the check went, so a refusal fails nothing. */
static bool set_draft(Forges *forges, const char *repo, const json_t *pull, bool draft,
                      Arena *arena, Error *err) {
    Rest rest;
    if (forge_api(forges, repo, ACCESS_DRAFTS, arena, &rest, err) &&
        forge_of(forges, repo)->set_draft(&rest, pull, draft, err)) {
        return true;
    }
    if (err->transient || token_may_be_stale(err) || error_is(err, ERR_CANCELLED)) {
        return false;
    }
    log_warn("cannot change whether a pull request of %s is a draft: %s", repo, err->message);
    return true;
}

/*
 * Only a draft that Outboard made for a failed check is ended by a passing one. The body says which
 * those are, from before it becomes a draft until after it is ready, so that a retry knows too.
 */
static bool update(Forges *forges, const Rest *rest, const PullRequest *request, const json_t *pull,
                   const char *session, Error *err) {
    Arena *arena = rest->arena;
    const char *before = json_text_at(pull, "body");
    bool is_draft = json_is_true(json_at(pull, "draft"));
    bool held = body_holds_draft(before);
    bool holds = request->check_failed && (held || !is_draft);
    if (is_draft && held && !holds && !set_draft(forges, request->repo, pull, false, arena, err)) {
        return false;
    }
    const char *after = body_with_check(before, "", false, arena);
    after = body_with_sections(after, request->sections, request->described_ms, session, arena);
    after = body_with_check(after, request->check, holds, arena);
    SCOPED(RestReply) reply = {0};
    if (!text_equal(before, after) &&
        !rest_send(rest, "PATCH", REPO_PATH(rest, "/pulls/%" PRId64, json_int_at(pull, "number")),
                   json_pack("{ss}", "body", after), &reply, err)) {
        return false;
    }
    return is_draft || !holds || set_draft(forges, request->repo, pull, true, arena, err);
}

static bool create(const Forges *forges, const Rest *rest, const PullRequest *request, Job *job,
                   json_t **pull, Error *err) {
    FAULT_POINT("before-effect", JOB_PULL_REQUEST.kind);
    if (!job_confirm(job, &(Deadline){0}, err)) {
        return false;
    }
    PullRequest whole = *request;
    Arena *arena = rest->arena;
    const char *body = body_with_sections(body_without_marks(request->body, arena),
                                          request->sections, 0, job->envelope.session, arena);
    body = body_with_check(body, request->check, request->check_failed && !request->draft, arena);
    whole.body = body_with_link(body, forges->settings->public_url, job->envelope.session, arena);
    whole.draft |= request->check_failed;
    if (!forge_of(forges, request->repo)->create_pull(rest, &whole, pull, err)) {
        return false;
    }
    FAULT_POINT("after-effect", JOB_PULL_REQUEST.kind);
    return true;
}

/* The push has updated an open one, and the rest of its text may be somebody else's by now. */
bool forge_open_pull(Forges *forges, const PullRequest *request, Job *job, PullRequestResult *out,
                     Error *err) {
    const Forge *forge = forge_of(forges, request->repo);
    Rest rest;
    OWNED(json_t) pull = NULL;
    if (!forge->api) {
        return true;
    }
    if (!forge_api(forges, request->repo, ACCESS_PULL_REQUESTS, &job->arena, &rest, err) ||
        !forge->find_pull(&rest, request, &pull, err) ||
        !(pull ? update(forges, &rest, request, pull, job->envelope.session, err)
               : request->amends || create(forges, &rest, request, job, &pull, err))) {
        return error_wrap(err, "the branch %s was pushed, but its pull request could not be opened",
                          request->branch);
    }
    out->url = forge_text_at(&rest, pull, "html_url");
    out->number = json_int_at(pull, "number");
    return !pull || *out->url ||
           fail(err, ERR_GITHUB, "%s's answer holds no pull request", rest.forge);
}

bool forge_merge(Forges *forges, const char *repo, int64_t number, Arena *arena, Merge *out,
                 Error *err) {
    Rest rest;
    SCOPED(RestReply) pull = {0};
    if (!forge_api(forges, repo, ACCESS_PULL_REQUESTS, arena, &rest, err) ||
        !rest_get(&rest, REPO_PATH(&rest, "/pulls/%" PRId64, number), &pull, err)) {
        return false;
    }
    OWNED(json_t) commits =
        rest_list(&rest, REPO_PATH(&rest, "/pulls/%" PRId64 "/commits", number), "", err);
    if (!commits) {
        return false;
    }
    *out = (Merge){forge_text_at(&rest, pull.body, "base.ref"),
                   forge_text_at(&rest, pull.body, "merge_commit_sha")};
    for (size_t i = 0; i < json_array_size(commits); i++) {
        const json_t *commit = json_array_get(commits, i);
        if (json_array_size(json_at(commit, "parents")) <= 1) {
            strings_add(arena, &out->messages, forge_text_at(&rest, commit, "commit.message"));
        }
    }
    return (object_id_valid(slice_of(out->commit)) && branch_name_valid(slice_of(out->base))) ||
           fail(err, ERR_GITHUB, "%s does not say how #%" PRId64 " was merged", rest.forge, number);
}
