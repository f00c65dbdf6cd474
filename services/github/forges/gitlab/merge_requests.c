#include "services/github/forges/gitlab/merge_requests.h"

#include "common/crypto/encoding.h"
#include "proto/session/git_names.h"
#include "services/github/forges/gitlab/markup.h"
#include "services/shared/mentions.h"

#define TITLE_MAX_BYTES 255

/* A merge request is locked while it is being merged. */
const char *gitlab_state_of(const json_t *issuable) {
    return slice_is_among(json_slice_at(issuable, "state"), "opened locked") ? "open" : "closed";
}

/* A fast-forward makes no commit of its own, and may bring the head's own merges along. */
static void read_merge(const Rest *rest, const json_t *request, Pull *pull) {
    pull->merge_commit = rest_text_at(rest, request, "merge_commit_sha");
    if (!*pull->merge_commit) {
        pull->merge_commit = rest_text_at(rest, request, "squash_commit_sha");
    }
    if (!*pull->merge_commit && pull->state.merged) {
        pull->merge_commit = pull->state.head_commit;
        pull->base_before = rest_text_at(rest, request, "diff_refs.base_sha");
    }
}

static Pull pull_of(const Rest *rest, const json_t *request) {
    bool from_fork =
        json_int_at(request, "source_project_id") != json_int_at(request, "target_project_id");
    PullState state = {
        .found = true,
        .number = json_int_at(request, "iid"),
        .url = rest_text_at(rest, request, "web_url"),
        .title = text_with_mentions(json_slice_at(request, "title"), rest->arena),
        .state = gitlab_state_of(request),
        .merged = text_equal(json_text_at(request, "state"), "merged"),
        .draft = json_is_true(json_at(request, "draft")),
        .head_branch = rest_text_at(rest, request, "source_branch"),
        .head_commit = rest_text_at(rest, request, "sha"),
        .head_repo = from_fork ? "" : rest->repo,
        .from_fork = from_fork,
        .base = rest_text_at(rest, request, "target_branch"),
    };
    Pull pull = {state, rest_text_at(rest, request, "description"),
                 .trial_merge = rest_text_at(rest, request, "head_pipeline.sha"),
                 .is_preparing = !*state.head_commit && text_equal(state.state, "open") &&
                                 json_is_null(json_at(request, "prepared_at"))};
    read_merge(rest, request, &pull);
    return pull;
}

bool gitlab_read_pull(const Rest *rest, int64_t number, Pull *out, Error *err) {
    SCOPED(RestReply) reply = {0};
    if (!rest_get(rest, MERGE_REQUEST_PATH(rest, number, ""), &reply, err)) {
        return false;
    }
    *out = pull_of(rest, reply.body);
    /* A fork that is private or gone stays without a name. */
    int64_t source = json_int_at(reply.body, "source_project_id");
    if (out->state.from_fork && source &&
        rest_get(rest, arena_printf(rest->arena, "/projects/%" PRId64, source), &reply,
                 IGNORE_ERROR)) {
        out->state.head_repo = rest_text_at(rest, reply.body, "path_with_namespace");
    }
    return true;
}

static bool list_pulls(const Rest *rest, const char *path, Pulls *out, Error *err) {
    OWNED(json_t) requests = rest_list(rest, path, "", err);
    JSON_EACH (request, requests) {
        *ARRAY_PUSH(rest->arena, out) = pull_of(rest, request);
    }
    return requests != NULL;
}

/* A fork may have a branch of the same name. */
bool gitlab_find_pull(const Rest *rest, const char *branch, Pull *out, Error *err) {
    Pulls open = {0};
    bool listed = list_pulls(rest,
                             REPO_PATH(rest, "/merge_requests?state=opened&source_branch=%s",
                                       url_escape(branch, rest->arena)),
                             &open, err);
    EACH (pull, open) {
        if (!out->state.found && !pull->state.from_fork) {
            *out = *pull;
        }
    }
    return listed;
}

static const char *title_for(const Rest *rest, bool draft, const char *title) {
    const char *whole = arena_printf(rest->arena, "%s%s", draft ? GITLAB_DRAFT_PREFIX : "",
                                     text_without_mentions(title, rest->arena));
    return arena_text(rest->arena, utf8_head(slice_of(whole), TITLE_MAX_BYTES));
}

bool gitlab_create_pull(const Rest *rest, const PullRequest *request, Pull *out, Error *err) {
    json_t *body =
        json_pack("{ss ss ss ss}", "title", title_for(rest, request->draft, request->title),
                  "source_branch", request->branch, "target_branch", request->base, "description",
                  gitlab_defuse_actions(request->body, rest->arena));
    SCOPED(RestReply) reply = {0};
    if (rest_send(rest, "POST", REPO_PATH(rest, "%s", "/merge_requests"), body, &reply, err)) {
        *out = pull_of(rest, reply.body);
        return true;
    }
    /* Another attempt got there first; the next will find its merge request. */
    if (reply.status == 409) {
        err->transient = err->counted = true;
    }
    return false;
}

bool gitlab_merged_head(const Rest *rest, const char *commit, const char **out, Error *err) {
    SCOPED(RestReply) reply = {0};
    if (!rest_get(rest, REPO_PATH(rest, "/repository/commits/%s", commit), &reply, err)) {
        return false;
    }
    const char *head = rest_text_at(rest, json_array_get(json_at(reply.body, "parent_ids"), 1), "");
    *out = object_id_valid(slice_of(head)) ? head : "";
    return true;
}

static bool list_with(const Rest *rest, const char *commit, Pulls *out, Error *err) {
    return list_pulls(rest, REPO_PATH(rest, "/repository/commits/%s/merge_requests", commit), out,
                      err);
}

/* A merged results pipeline runs on a commit that is in no merge request, and no list names it. */
bool gitlab_pulls_with(const Rest *rest, const char *commit, Pulls *out, Error *err) {
    const char *head = "";
    if (!list_with(rest, commit, out, err)) {
        return false;
    }
    if (out->count) {
        return true;
    }
    if (!gitlab_merged_head(rest, commit, &head, err) ||
        (*head && !list_with(rest, head, out, err))) {
        return false;
    }
    EACH (pull, *out) {
        if (text_equal(pull->state.head_commit, head) &&
            !gitlab_read_pull(rest, pull->state.number, pull, err)) {
            return false;
        }
    }
    return true;
}

static bool edit(const Rest *rest, int64_t number, const char *field, const char *value,
                 Error *err) {
    SCOPED(RestReply) reply = {0};
    return rest_send(rest, "PUT", MERGE_REQUEST_PATH(rest, number, ""),
                     json_pack("{ss}", field, value), &reply, err);
}

bool gitlab_set_body(const Rest *rest, int64_t number, const char *body, Error *err) {
    return edit(rest, number, "description", gitlab_defuse_actions(body, rest->arena), err);
}

bool gitlab_set_title(const Rest *rest, int64_t number, const char *title, Error *err) {
    return edit(rest, number, "title", title_for(rest, false, title), err);
}

bool gitlab_set_base(const Rest *rest, int64_t number, const char *base, Error *err) {
    return edit(rest, number, "target_branch", base, err);
}

static Slice without_draft_marks(Slice title) {
    for (size_t before = NOT_FOUND; title.len < before;) {
        before = title.len;
        EACH (mark, STRINGS("draft:", "[draft]", "(draft)")) {
            size_t len = slice_of(*mark).len;
            if (slice_is_any_case(slice_head(title, len), *mark)) {
                title = slice_trim(slice_skip(title, len));
            }
        }
    }
    return title;
}

/* The title alone makes it a draft. */
bool gitlab_set_draft(const Rest *rest, const Pull *pull, bool draft, Error *err) {
    const char *title = arena_text(rest->arena, without_draft_marks(slice_of(pull->state.title)));
    return edit(rest, pull->state.number, "title", title_for(rest, draft, title), err);
}

bool gitlab_commit_messages(const Rest *rest, int64_t number, Strings *out, Error *err) {
    OWNED(json_t) commits = rest_list(rest, MERGE_REQUEST_PATH(rest, number, "/commits"), "", err);
    JSON_EACH (commit, commits) {
        if (json_array_size(json_at(commit, "parent_ids")) <= 1) {
            strings_add(rest->arena, out, rest_text_at(rest, commit, "message"));
        }
    }
    return commits != NULL;
}

static const char *status_of(const json_t *file) {
    if (json_is_true(json_at(file, "new_file"))) {
        return "added";
    }
    if (json_is_true(json_at(file, "deleted_file"))) {
        return "removed";
    }
    return json_is_true(json_at(file, "renamed_file")) ? "renamed" : "modified";
}

bool gitlab_diff(const Rest *rest, int64_t number, Buf *out, Error *err) {
    OWNED(json_t) files = rest_list(rest, MERGE_REQUEST_PATH(rest, number, "/diffs"), "", err);
    JSON_EACH (file, files) {
        const char *patch = json_text_at(file, "diff");
        buf_printf(out, "--- a/%s\n+++ b/%s (%s)\n%s", json_text_at(file, "old_path"),
                   json_text_at(file, "new_path"), status_of(file),
                   *patch ? patch : "[GitLab shows no lines of it.]\n");
    }
    return files != NULL;
}
