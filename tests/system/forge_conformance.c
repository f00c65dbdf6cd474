/* The stand-ins of GitHub and GitLab under the suite that every forge passes. */
#include "tests/system/support/forge_conformance.h"
#include "tests/system/support/fake_gitlab.h"
#include "tests/system/support/forge.h"

#define ISSUE 40

static int github_open_issue(const char *title) {
    github_control("write", fmt("{'issues': [{'repo': '" REPO "', 'number': %d, 'title': '%s',"
                                " 'body': '', 'login': 'reader'}]}",
                                ISSUE, title));
    return ISSUE;
}

static void github_add_label(int issue) {
    deliver("issues", "labeled",
            fmt(WRITER ", 'label.name': 'outboard', 'issue.number': %d", issue));
}

static void github_comment(bool by_writer, int number, bool on_issue, const char *text) {
    const char *login = by_writer ? "writer" : "reader";
    github_control("write", fmt("{'comments': [{'id': 90, 'number': %d, 'login': '%s', "
                                "'versions': ['%s']}]}",
                                number, login, text));
    deliver("issue_comment", "created",
            fmt("'sender.login': '%s', 'issue.number': %d, 'comment.body': '%s'%s", login, number,
                text, on_issue ? "" : ", 'issue.pull_request': {}"));
}

static void github_comment_on_line(int pull, const char *path, int line, const char *text) {
    github_control("write", fmt("{'line_comments': [{'id': 91, 'number': %d, 'path': '%s',"
                                " 'line': %d, 'login': 'writer', 'body': '%s'}]}",
                                pull, path, line, text));
    deliver("pull_request_review_comment", "created",
            fmt(WRITER ", 'pull_request.number': %d, 'comment.path': '%s', 'comment.line': %d,"
                       " 'comment.start_line': null, 'comment.side': 'RIGHT', 'comment.body': '%s'",
                pull, path, line, text));
}

static void github_fail_check(int pull, const char *commit) {
    github_set("{'statuses': [{'context': 'ci', 'state': 'failure', 'description': 'Too short'}]}");
    deliver("status", "", fmt("'sha': '%s', 'state': 'failure'", commit));
}

static SeenPull github_pull(int number) {
    json_t *pull = pull_at((size_t)number);
    return (SeenPull){json_text_at(pull, "title"), json_text_at(pull, "body"),
                      json_text_at(pull, "head.ref"), json_text_at(pull, "base.ref"),
                      json_is_true(json_at(pull, "draft"))};
}

static void github_squash(int pull) {
    const char *merged =
        sh(fmt("cd clone; git fetch -q; git merge -q --squash origin/%s >/dev/null 2>&1\n"
               "git commit -qm Squashed; git push -q; git rev-parse HEAD",
               github_pull(pull).branch));
    github_control(
        "pull", fmt("{'number': %d, 'state': 'closed', 'merge_commit_sha': '%s'}", pull, merged));
    deliver("pull_request", "closed", fmt("'pull_request.number': %d", pull));
}

static const char *github_comments(int number, bool on_issue) {
    SCOPED(Buf) said = {0};
    EACH (list, STRINGS("comments", "line_comments", "reviews")) {
        JSON_EACH (item, github_list(*list)) {
            json_t *versions = json_at(item, "versions");
            json_t *latest = json_array_get(versions, json_array_size(versions) - 1);
            if (json_int_at(item, "number") == number) {
                json_write(&said, latest ? latest : item);
            }
        }
    }
    return fmt("%s", buf_text(&said));
}

SYSTEM_TEST(forge_conformance, github) {
    forge_up(AS_APP, STRINGS(CONFORMANCE_VARIABLE));
    sh("cd clone; echo '## Why' >pull_request_template.md; git add .; git commit -qm Template\n"
       "git push -q");
    forge_conforms(&(TestedForge){"github", REPO, fmt("%s/github/" REPO ".git", scratch()), "#",
                                  github_open_issue, github_add_label, github_comment,
                                  github_comment_on_line, github_fail_check, github_squash,
                                  github_pull, github_comments});
}

static const char *path_of(int number, bool is_issue, const char *more) {
    return fmt("%s/%s/%d%s", PROJECT_PATH, is_issue ? "issues" : "merge_requests", number, more);
}

static int gitlab_open_issue(const char *title) {
    return (int)json_int_at(
        gitlab("reader", "POST", PROJECT_PATH "/issues", fmt("{'title': '%s'}", title)), "iid");
}

static void gitlab_add_label(int issue) {
    gitlab("writer", "PUT", path_of(issue, true, ""), "{'add_labels': 'outboard'}");
}

static void gitlab_comment(bool by_writer, int number, bool on_issue, const char *text) {
    gitlab(by_writer ? "writer" : "reader", "POST", path_of(number, on_issue, "/notes"),
           fmt("{'body': '%s'}", text));
}

static void gitlab_comment_on_line(int pull, const char *path, int line, const char *text) {
    json_t *position =
        json_at(gitlab("writer", "GET", path_of(pull, false, ""), NULL), "diff_refs");
    json_object_update_new(position, json_pack("{ss ss ss si}", "position_type", "text", "old_path",
                                               path, "new_path", path, "new_line", line));
    gitlab("writer", "POST", path_of(pull, false, "/discussions"),
           fmt("{'body': '%s', 'position': %s}", text, dump(position)));
}

static void gitlab_fail_check(int pull, const char *commit) {
    gitlab("writer", "POST", fmt("%s/statuses/%s", PROJECT_PATH, commit),
           "{'name': 'ci', 'state': 'failed', 'description': 'Too short'}");
}

static void gitlab_squash(int pull) {
    gitlab("writer", "PUT", path_of(pull, false, "/merge"),
           "{'squash': true, 'should_remove_source_branch': true}");
}

static SeenPull gitlab_pull(int number) {
    json_t *request = gitlab("writer", "GET", path_of(number, false, ""), NULL);
    return (SeenPull){json_text_at(request, "title"), json_text_at(request, "description"),
                      json_text_at(request, "source_branch"),
                      json_text_at(request, "target_branch"),
                      json_is_true(json_at(request, "draft"))};
}

static const char *gitlab_comments(int number, bool on_issue) {
    json_t *all = gitlab_state(on_issue ? "issues" : "merge_requests");
    return dump(json_at(json_array_get(all, (size_t)number - 1), "notes"));
}

SYSTEM_TEST(forge_conformance, gitlab) {
    const char *url = gitlab_start();
    sh("cd clone; mkdir -p .gitlab/merge_request_templates\n"
       "echo '## Why' >.gitlab/merge_request_templates/Default.md\n"
       "git add .; git commit -qm Template; git push -q");
    gitlab_stack_up(false, STRINGS(CONFORMANCE_VARIABLE));
    gitlab_connect_writer();
    forge_conforms(&(TestedForge){"gitlab", fmt("%s/" PROJECT, url), gitlab_git_url(PROJECT), "!",
                                  gitlab_open_issue, gitlab_add_label, gitlab_comment,
                                  gitlab_comment_on_line, gitlab_fail_check, gitlab_squash,
                                  gitlab_pull, gitlab_comments});
}
