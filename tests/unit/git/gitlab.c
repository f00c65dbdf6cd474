#include "services/gateway/triggers/sources/gitlab.h"
#include "common/crypto/encoding.h"
#include "common/crypto/hash.h"
#include "services/github/forges/gitlab/markup.h"
#include "services/github/forges/gitlab/pipelines.h"
#include "services/github/forges/gitlab/review.h"
#include "services/shared/index.h"
#include "services/shared/repo.h"
#include "tests/unit/support/check.h"

#define SERVER "https://git.test/lab"
#define APP SERVER "/acme/team/app"

static const Settings USUAL = {.mention = "@outboard",
                               .label = "outboard",
                               .github_server_url = "https://github.com",
                               .forges[FORGE_GITLAB].url = SERVER};

TEST(gitlab, a_project_is_named_with_all_its_groups) {
    EACH (typed, STRINGS(APP, APP ".git", APP "/-/merge_requests/3/diffs",
                         "git@git.test:acme/team/app.git", "git.test/lab/acme/team/app")) {
        CHECK_TEXT(repo_resolve(slice_of(*typed), &USUAL, scratch, problem), APP);
    }
    EACH (typed, STRINGS(SERVER "/acme", SERVER "/acme/../app", SERVER "/acme//app")) {
        CHECK_FAILS(repo_resolve(slice_of(*typed), &USUAL, scratch, problem), ERR_INVALID,
                    "GROUP/PROJECT");
    }
    CHECK_FAILS(repo_resolve(S("acme/team/app"), &USUAL, scratch, problem), ERR_INVALID,
                "owner/name");
    CHECK_TEXT(repo_name_on_forge(APP, &USUAL), "acme/team/app");
    const char *pattern = repo_pattern_resolve(S(SERVER "/acme/team/*"), &USUAL, scratch, problem);
    CHECK(repo_pattern_matches(pattern, SERVER "/acme/team/deep/app"));
    CHECK(!repo_pattern_matches(pattern, SERVER "/acme/teams/app"));

    ThreadRef request = thread_of_pull(S(APP "/-/merge_requests/3"), scratch);
    ThreadRef issue = {SOURCE_GITLAB, APP, 3, .is_issue = true};
    CHECK_TEXT(thread_reference(request, scratch), "!3");
    CHECK_TEXT(thread_reference(issue, scratch), "#3");
    CHECK_TEXT(thread_index_key(request, scratch), "gitlab:lab/acme/team/app");
    CHECK_TEXT(thread_index_key(issue, scratch), "gitlab:lab/acme/team/app#issues");
}

TEST(gitlab, our_text_runs_no_action) {
    static const char *const CASES[][2] = {
        {"\n /merge", "\n\\/merge"},
        {"Done.\n/merge\n\r/close\n/\rapprove\n", "Done.\n /merge\n /close\n /approve\n"},
        {">>>\n```\n>>>\n/merge\n```", ">>>\n```\n>>>\n /merge\n```"},
        {"a\n// b\n/* c */", "a\n// b\n/* c */"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        CHECK_TEXT(gitlab_defuse_actions(CASES[i][0], scratch), CASES[i][1]);
        CHECK_TEXT(gitlab_defuse_actions(CASES[i][1], scratch), CASES[i][1]);
    }
    CHECK_TEXT(gitlab_line_note("a\n/b\n\n```suggestion\n/close\n\n\t@all\n```", 2, scratch),
               "a\n /b\n\n ```suggestion:-2+0\n /close\n \n \t@all\n ```");
    CHECK_TEXT(gitlab_line_note("a\n```suggestion\n```\n/b\n```", 0, scratch),
               "a\n```suggestion\n```\n /b\n```");
}

TEST(gitlab, a_line_is_found_in_a_diff_with_its_old_number) {
    Slice hunks = S("@@ -2,3 +2,4 @@ heading\n a\n-b\n+c\n+d\n e\n@@ -20 +21,2 @@\n-f\n"
                    "\\ No newline at end of file\n+f\n+g\n");
    static const int64_t SHOWN[][3] = {{2, 2, false}, {4, 4, true}, {5, 4, false}, {22, 21, true}};
    DiffLine line;
    for (size_t i = 0; i < COUNT_OF(SHOWN); i++) {
        CHECK(diff_find_line(hunks, SHOWN[i][0], &line));
        CHECK(line.old_line == SHOWN[i][1] && line.is_added == SHOWN[i][2]);
    }
    CHECK(!diff_find_line(hunks, 1, &line) && !diff_find_line(hunks, 6, &line));
}

#define AT "2026-01-02T03:04:05.678901Z 01O"

TEST(gitlab, a_log_ends_with_its_script_and_has_whole_lines) {
    SCOPED(JobLog) log = {gitlab_log_line};
    job_log_feed(
        &log,
        S("section_start:1:step_script\r\x1b[0K\x1b[36;1mExecuting\x1b[0;m\r\n"
          "1%\r100%\n" AT " half of a sec\n" AT "+ret\n"
          "section_end:2:step_script\r\x1b[0Ksection_start:2:after_script[collapsed=true]\r"
          "\x1b[0KRunning after_script\nnoise\n\x1b[31;1mERROR: Job failed: exit code 2\n"),
        problem);
    CHECK_TEXT(job_log_excerpt(&log),
               "Executing\n100%\nhalf of a secret\nERROR: Job failed: exit code 2\n");
}

static Trigger read_one(const char *kind, const char *members) {
    const char *payload =
        arena_printf(scratch,
                     "{'object_kind': '%s', 'user': {'username': 'writer', 'id': 7},"
                     " 'project': {'path_with_namespace': 'acme/team/app',"
                     " 'default_branch': 'main'}, %s}",
                     kind, members);
    Trigger trigger;
    CHECK(GITLAB_WEBHOOKS.read(&(Webhook){&(HttpHeaders){0}, quoted(payload)}, &USUAL, scratch,
                               &trigger, problem));
    return trigger;
}

TEST(gitlab, only_what_an_event_has_changed_calls_for_work) {
    static const char *const CASES[][3] = {
        {"issue",
         "'object_attributes': {'iid': 1, 'state': 'opened', 'action': 'open'}, 'labels': "
         "[{'title': 'Outboard'}]",
         TRIGGER_REQUEST},
        {"issue", "'object_attributes': {'iid': 1, 'state': 'opened', 'action': 'update', "
                  "'description': '@outboard'}, 'changes': {'labels': {'previous': [{'title': "
                  "'outboard'}], 'current': [{'title': 'outboard'}, {'title': 'bug'}]}}"},
        {"issue", "'object_attributes': {'iid': 1, 'state': 'opened', 'action': 'open', 'title': "
                  "'@outboard', 'confidential': true}"},
        {"note",
         "'object_attributes': {'note': '@outboard', 'action': 'update'}, 'issue': {'iid': 1}"},
        {"note",
         "'object_attributes': {'note': '@outboard', 'internal': true}, 'issue': {'iid': 1}"},
        {"note", "'object_attributes': {'note': '@outboard', 'noteable_type': 'Commit'}"},
        {"merge_request", "'object_attributes': {'iid': 1, 'action': 'open', 'draft': true}"},
        {"merge_request", "'object_attributes': {'iid': 1, 'action': 'update'}"},
        {"merge_request",
         "'object_attributes': {'iid': 1, 'action': 'update'}, 'changes': {'draft': {'previous': "
         "true}}",
         TRIGGER_REVIEW},
        {"merge_request", "'object_attributes': {'iid': 1, 'action': 'open', 'source_branch': "
                          "'agent/x', 'description': '@outboard'}"},
        {"merge_request", "'object_attributes': {'iid': 1, 'action': 'reopen'}", TRIGGER_REOPENED},
        {"push", "'ref': 'refs/heads/main'", TRIGGER_PUSHED},
        {"push", "'ref': 'refs/heads/topic'"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        cr_expect(text_equal(read_one(CASES[i][0], CASES[i][1]).kind, CASES[i][2]), "%s",
                  CASES[i][1]);
    }
    Trigger moved;
    Slice body = quoted("{'event_name': 'project_transfer', 'path_with_namespace': 'acme/team/app',"
                        " 'old_path_with_namespace': 'acme/app'}");
    CHECK(GITLAB_WEBHOOKS.read(&(Webhook){&(HttpHeaders){0}, body}, &USUAL, scratch, &moved,
                               problem));
    CHECK_TEXT(repo_beside(moved.repo, moved.former_repo, &USUAL, scratch), SERVER "/acme/app");
}

static bool verifies(const char *secret, const char *token, int64_t age_s) {
    Settings settings = {.gitlab_webhook_secret = secret};
    const char *time = arena_printf(scratch, "%ld", clock_now_ms() / SECOND_MS - age_s);
    Digest mac = hmac_sha256_with(S("key"), slice_of(arena_printf(scratch, "1.%s.{}", time)));
    SCOPED(Buf) signatures = {0};
    buf_add(&signatures, S("v1,b3RoZXI= v1,"));
    base64_encode(&signatures, digest_slice(&mac));
    HttpHeader all[] = {{"X-Gitlab-Token", token},
                        {"webhook-id", "1"},
                        {"webhook-timestamp", time},
                        {"webhook-signature", signatures.data}};
    return GITLAB_WEBHOOKS.verify(&(Webhook){&(HttpHeaders){all, COUNT_OF(all)}, S("{}")},
                                  &settings, IGNORE_ERROR);
}

TEST(gitlab, a_signing_token_admits_only_a_fresh_signature) {
    CHECK(verifies("whsec_a2V5", "", 0));
    CHECK(!verifies("whsec_a2V5", "", 400) && !verifies("whsec_a2V5", "", -400));
    CHECK(!verifies("whsec_b3RoZXI=", "whsec_b3RoZXI=", 0));
    CHECK(verifies("plain", "plain", 0));
    CHECK(!verifies("plain", "plai", 0) && !verifies("plain", "", 0));
}
