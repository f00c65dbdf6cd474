/* GitLab, hosted or one's own: its projects, its people and our token. */
#include "services/shared/gitlab.h"
#include "common/crypto/encoding.h"
#include "services/github/forges/gitlab/markup.h"
#include "services/github/forges/gitlab/merge_requests.h"
#include "services/github/forges/gitlab/notes.h"
#include "services/github/forges/gitlab/pipelines.h"
#include "services/github/forges/gitlab/review.h"
#include "services/shared/repo.h"

#include <string.h>

#define SUBJECT "gitlab"
#define EXPIRY_WARNING_MS (30 * DAY_MS)
#define PROJECTS_DIAGNOSED_MAX 20

static ForgeServer server_of(const Forges *forges) {
    return forges->settings->forges[FORGE_GITLAB];
}

static Throttle *throttle(Forges *forges, const char *repo) {
    return &forges->throttles[FORGE_GITLAB];
}

static Rest rest_of(Forges *forges, Arena *arena) {
    return (Rest){
        .http = forges->http,
        .arena = arena,
        .forge = "GitLab",
        .url = arena_printf(arena, "%s" GITLAB_API_PATH, server_of(forges).url),
        .bearer = server_of(forges).token,
        .page_size = "per_page=100",
        .throttle = throttle(forges, ""),
    };
}

static void select_project(Rest *rest, const char *name) {
    rest->repo = name;
    rest->repo_path = arena_printf(rest->arena, "/projects/%s", url_escape(name, rest->arena));
}

/* A project that has moved can be read by its old name, but not written to. */
static bool follow_rename(Rest *rest, Error *err) {
    SCOPED(RestReply) reply = {0};
    if (!rest_get(rest, rest->repo_path, &reply, err)) {
        return false;
    }
    if (repo_nested_name_valid(json_slice_at(reply.body, "path_with_namespace"))) {
        select_project(rest, rest_text_at(rest, reply.body, "path_with_namespace"));
    }
    return true;
}

static bool api(Forges *forges, const char *repo, Access access, Arena *arena, Rest *out,
                Error *err) {
    Rest rest = rest_of(forges, arena);
    select_project(&rest, repo_name_on_forge(repo, forges->settings));
    bool only_reads = access == ACCESS_PUBLIC || access == ACCESS_READ || access == ACCESS_THREADS;
    /* Strangers have a far lower rate limit, which must not hold up the token's work. */
    if (access == ACCESS_PUBLIC) {
        rest.bearer = "";
        rest.throttle = NULL;
    }
    if (!*rest.bearer && !only_reads) {
        return fail(err, ERR_MISCONFIGURED, "publishing to %s needs GITLAB_TOKEN", repo);
    }
    /* Git may work where the API does not, and what follows gives a refusal in its own words. */
    if (!follow_rename(&rest, err) && err->transient && !only_reads) {
        return false;
    }
    *out = rest;
    return true;
}

static bool remote(Forges *forges, const char *repo, Access access, Arena *arena, GitRemote *out,
                   Error *err) {
    return forge_remote(forges, repo, access, server_of(forges).url, arena, out, err);
}

/* A member may have come in through any group above the project, or one that it is shared with. */
static bool permission(const Rest *rest, const char *login, const char **out, Error *err) {
    SCOPED(RestReply) reply = {0};
    *out = PERMISSION_NONE;
    if (!rest_get(rest, arena_printf(rest->arena, "/users?username=%s", login), &reply, err)) {
        return false;
    }
    int64_t user = json_int_at(json_array_get(reply.body, 0), "id");
    if (!user || !rest_get(rest, REPO_PATH(rest, "/members/all/%" PRId64, user), &reply, err)) {
        return !user || reply.status == 404;
    }
    int64_t level = gitlab_member_level(reply.body);
    /* A webhook does not say that its sender is a bot, so this does. */
    if (level >= GITLAB_DEVELOPER) {
        if (!rest_get(rest, arena_printf(rest->arena, "/users/%" PRId64, user), &reply, err)) {
            return false;
        }
        *out = json_is_true(json_at(reply.body, "bot")) ? PERMISSION_READ : PERMISSION_WRITE;
    } else if (level >= GITLAB_REPORTER) {
        *out = PERMISSION_READ;
    }
    return true;
}

static bool repos(Forges *forges, Arena *arena, Strings *out, Error *err) {
    Rest rest = rest_of(forges, arena);
    OWNED(json_t) projects = rest_list(&rest, GITLAB_OWN_PROJECTS, "", err);
    JSON_EACH (project, projects) {
        if (repo_nested_name_valid(json_slice_at(project, "path_with_namespace"))) {
            strings_add(arena, out, rest_text_at(&rest, project, "path_with_namespace"));
        }
    }
    return projects != NULL;
}

static bool list_folder(const Rest *rest, const char *path, Strings *out, Error *err) {
    OWNED(json_t) entries = rest_list(
        rest, REPO_PATH(rest, "/repository/tree?path=%s", url_escape(path, rest->arena)), "", err);
    JSON_EACH (entry, entries) {
        strings_add(rest->arena, out, rest_text_at(rest, entry, "name"));
    }
    return entries != NULL;
}

static bool read_file(const Rest *rest, const char *path, Buf *out, Error *err) {
    SCOPED(RestReply) reply = {0};
    if (!rest_get(rest,
                  REPO_PATH(rest, "/repository/files/%s?ref=HEAD", url_escape(path, rest->arena)),
                  &reply, err)) {
        return false;
    }
    base64_decode(out, json_slice_at(reply.body, "content"));
    return true;
}

static const char *identify(Forges *forges, Arena *arena, Error *err) {
    Rest rest = rest_of(forges, arena);
    SCOPED(RestReply) user = {0};
    SCOPED(RestReply) token = {0};
    if (!*rest.bearer) {
        return fail_null(err, ERR_UNTRIED,
                         "GITLAB_TOKEN is not set: public projects work, merge requests do not");
    }
    if (!rest_get(&rest, "/user", &user, err)) {
        return error_wrap_null(err,
                               "check GITLAB_URL and GITLAB_TOKEN, which needs the scope `api`");
    }
    const char *login = json_text_at(user.body, "username");
    if (!*login) {
        return fail_null(err, ERR_MISCONFIGURED, "%s does not answer as GitLab; check GITLAB_URL",
                         server_of(forges).url);
    }
    if (rest_get(&rest, "/personal_access_tokens/self", &token, IGNORE_ERROR) &&
        !json_lists(json_at(token.body, "scopes"), "api")) {
        return fail_null(err, ERR_MISCONFIGURED, "GITLAB_TOKEN lacks the scope `api`");
    }
    return arena_printf(arena, "%s takes the token of %s", server_of(forges).url, login);
}

static void warn(CheckReport *report, const char *message) {
    Error warning;
    fail(&warning, ERR_WARNING, "%s", message);
    report(SUBJECT, NULL, &warning);
}

static void diagnose_token(const Rest *rest, CheckReport *report) {
    SCOPED(RestReply) reply = {0};
    if (rest_get(rest, "/user", &reply, IGNORE_ERROR) &&
        json_is_true(json_at(reply.body, "is_admin"))) {
        warn(report, "GITLAB_TOKEN is an administrator's; a Developer's is enough");
    }
    rest_get(rest, "/personal_access_tokens/self", &reply, IGNORE_ERROR);
    const char *last_day = json_text_at(reply.body, "expires_at");
    if (*last_day && strcmp(last_day, gitlab_date_in(EXPIRY_WARNING_MS, rest->arena)) <= 0) {
        warn(report, arena_printf(rest->arena, "GITLAB_TOKEN expires on %.10s", last_day));
    }
}

static void diagnose(Forges *forges, Arena *arena, CheckReport *report) {
    Rest rest = rest_of(forges, arena);
    SCOPED(RestReply) projects = {0};
    SCOPED(Buf) open = {0};
    diagnose_token(&rest, report);
    const char *path =
        arena_printf(arena, GITLAB_OWN_PROJECTS "&per_page=%d", PROJECTS_DIAGNOSED_MAX);
    if (rest_get(&rest, path, &projects, IGNORE_ERROR) && !json_array_size(projects.body)) {
        warn(report, "GITLAB_TOKEN's user is in no project; give it the role Developer in some");
    }
    JSON_EACH (project, projects.body) {
        SCOPED(RestReply) branch = {0};
        select_project(&rest, json_text_at(project, "path_with_namespace"));
        path = REPO_PATH(&rest, "/repository/branches/%s",
                         url_escape(json_text_at(project, "default_branch"), arena));
        if (rest_get(&rest, path, &branch, IGNORE_ERROR) &&
            json_is_true(json_at(branch.body, "can_push"))) {
            buf_printf(&open, "%s%s", open.len ? ", " : "", rest.repo);
        }
    }
    if (open.len) {
        warn(report,
             arena_printf(arena, "GITLAB_TOKEN can push to the default branch of %s", open.data));
    }
}

const Forge GITLAB_FORGE = {
    .name = SUBJECT,
    .remote = remote,
    .api = api,
    .throttle = throttle,
    .identify = identify,
    .diagnose = diagnose,
    .repos = repos,
    .permission = permission,
    .read_pull = gitlab_read_pull,
    .find_pull = gitlab_find_pull,
    .create_pull = gitlab_create_pull,
    .pulls_with = gitlab_pulls_with,
    .set_body = gitlab_set_body,
    .set_title = gitlab_set_title,
    .set_base = gitlab_set_base,
    .set_draft = gitlab_set_draft,
    .commit_messages = gitlab_commit_messages,
    .checks = gitlab_checks,
    .failures = gitlab_failures,
    .diff = gitlab_diff,
    .read_issue = gitlab_read_issue,
    .search = gitlab_search,
    .comments = gitlab_comments,
    .reviews = gitlab_reviews,
    .post_review = gitlab_post_review,
    .post_reply = gitlab_post_reply,
    .write_comment = gitlab_write_comment,
    .list_folder = list_folder,
    .read_file = read_file,
    .template_folders = {".gitlab/merge_request_templates"},
    .template_names = "default.md",
    .draft_prefix = GITLAB_DRAFT_PREFIX,
    .defuse = gitlab_defuse_actions,
};
