/* Several pull requests from one session, each based on the one below. */
#include "tests/system/support/command.h"
#include "tests/system/support/fake_server.h"
#include "tests/system/support/faults.h"
#include "tests/system/support/forge.h"
#include "tests/system/support/tasks.h"

#include <string.h>

static const char *session;

static const char *head_of(size_t number) {
    return json_text_at(pull_at(number), "head.ref");
}

static const char *body_of(size_t number) {
    return json_text_at(pull_at(number), "body");
}

/* Its diff, as the forge would show it, must add and remove just these lines. */
static void expect_pull(size_t number, const char *base, const char *lines) {
    json_t *pull = pull_at(number);
    EXPECT_TEXT(json_text_at(pull, "base.ref"), base);
    EXPECT_TEXT(sh(fmt("git -C github/%s.git diff %s...%s | grep '^[-+][^-+]' | paste -sd' '",
                       json_text_at(pull, "repo"), base, json_text_at(pull, "head.ref"))),
                lines);
}

static void agent_stacks(const char *command, const char *arguments) {
    model_runs(command);
    model_calls("forge_stack", arguments);
}

/* The second changes a line of the first's, which a plain merge of a squash would conflict on. */
static void stack_two(void) {
    session = session_on_repo("pr");
    agent_stacks("echo one >note", "{'name': 'The feature', 'report': 'LOWER REPORT'}");
    run_result(turn_start(session, "echo two >note"));
}

static void merge(size_t number, const char *how) {
    const char *base = json_text_at(pull_at(number), "base.ref");
    const char *merged =
        sh(fmt("cd clone; git fetch -q; git checkout -q --detach origin/%s\n"
               "git merge -q %s --no-commit origin/%s >/dev/null 2>&1; git commit -qm Merged\n"
               "git push -q origin HEAD:%s; git rev-parse HEAD",
               base, how, head_of(number), base));
    github_control("pull", fmt("{'number': %zu, 'state': 'closed', 'merge_commit_sha': '%s'}",
                               number, merged));
}

/* Only the snapshots that meet this condition are left. */
static void lose_files_but(const char *condition) {
    run_result(session_do(session, "hibernate", "{}"));
    sh(fmt("for blob in %s; do echo rot >data/blobs/$(echo $blob | cut -c-2)/$blob; done\n"
           "rm -rf data/driver/1/sandboxes/*",
           sql(fmt("SELECT string_agg(reference, ' ') FROM snapshots WHERE reference NOT IN"
                   " (SELECT reference FROM snapshots WHERE %s)",
                   condition))));
}

static json_t *restacked_after(size_t number) {
    EXPECT_TEXT(outcome_of("pull_request", "closed", fmt("'pull_request.number': %zu", number)),
                "restacked");
    return run_wait(sql("SELECT run_id FROM forge_deliveries ORDER BY position DESC LIMIT 1"));
}

static void a_comment_changes_the_lowest_and_the_others_take_that_in(void) {
    model_calls("forge_stack", "{'number': 1}");
    agent_will("cat note >seen");
    deliver("issue_comment", "created", WRITER ", 'comment.body': 'Add SEEN', " ON_PULL(1));
    EXPECT_TEXT(json_text_at(deliveries_run(), "result.outcome"), "updated");
    EXPECT_HAS(last_prompt(session), "That is about #1 of your stack");
    expect_pull(1, "trunk", "+one +one");
    expect_pull(2, head_of(1), "-one +two");
    expect_pull(3, head_of(2), "+three");
    EXPECT_TEXT(github_git(fmt("show %s:seen", head_of(3))), "one");
    EXPECT_HAS(final_comment(1), github_git(fmt("rev-parse %s", head_of(1))));
    EXPECT_HAS(body_of(1), "Add SEEN");
    cr_expect(!strstr(body_of(2), "SEEN") && !strstr(body_of(3), "SEEN"));
    EXPECT_TEXT(exec_ok(session, "git branch --show-current; git status -s"), head_of(3));
}

SYSTEM_TEST(stacks, each_shows_its_own_diff_from_the_first_push_to_the_last_merge) {
    forge_up(AS_APP, STRINGS("OUTBOARD_FIX_CHECKS=1"));
    stack_two();
    EXPECT_HAS(head_of(2), "agent/the-feature-");
    expect_pull(1, "trunk", "+one");
    expect_pull(2, head_of(1), "-one +two");
    EXPECT_HAS(body_of(1), "LOWER REPORT");
    cr_expect(!strstr(body_of(2), "LOWER REPORT"));

    model_calls("forge_stack", "{'name': 'Follow-up'}");
    json_t *result = run_result(turn_start(session, "echo three >more"));
    EXPECT_TEXT(json_text_at(result, "outcome"), "pr_created");
    EXPECT_TEXT(json_text_at(result, "branch"), head_of(3));
    EXPECT_HAS(body_of(1), "1. #1 (this one)\n2. #2\n3. #3\n");
    EXPECT_HAS(body_of(2), "1. #1\n2. #2 (this one)\n3. #3\n");
    EACH (path, STRINGS("", "/pull-requests")) {
        EXPECT_HAS(dump(api_get(fmt("/v1/sessions/%s%s", session, *path))),
                   "\"number\":2,\"repo\":\"" REPO "\",\"below\":1,\"above\":3");
    }
    EXPECT_HAS(strstr(command_says(0, "ls"), "/pull/1"), "/pull/3");
    a_comment_changes_the_lowest_and_the_others_take_that_in();
    model_says("My change is not the cause.");
    deliver("check_run", "completed",
            failure_of("check_run", github_git(fmt("rev-parse %s", head_of(1)))));
    EXPECT_TEXT(json_text_at(deliveries_run(), "result.outcome"), "no_changes");
    EXPECT_HAS(last_prompt(session), "That is about #1 of your stack");

    merge(1, "--squash");
    EXPECT_TEXT(json_text_at(restacked_after(1), "status"), "succeeded");
    expect_pull(2, "trunk", "-one +two");
    expect_pull(3, head_of(2), "+three");
    EXPECT_HAS(body_of(2), "1. #2 (this one)\n2. #3\n");

    /* GitHub closes #3 with the branch below it, and may tell of that first. */
    merge(2, "--no-ff");
    github_control("delete", "{'number': 2}");
    restacked_after(3);
    restacked_after(2);
    expect_pull(4, "trunk", "+three");
    cr_expect(!strstr(body_of(4), "stacked"));
    merge(4, "--squash");
    EXPECT_TEXT(outcome_of("pull_request", "closed", "'pull_request.number': 4"), "archived");
}

SYSTEM_TEST(stacks, conflicts_go_to_the_agent_and_unpublished_work_stays_unpublished) {
    forge_up(AS_APP, NOTHING);
    stack_two();
    model_calls("forge_stack", "{'number': 1}");
    agent_will("echo uno >note");
    agent_will("echo dos >note; git add note");
    run_result(message_send(session, "In Spanish"));
    EXPECT_HAS(dump(model_requests()), "unresolved conflicts in note");
    expect_pull(1, "trunk", "+uno");
    expect_pull(2, head_of(1), "-uno +dos");

    exec_ok(session, "echo unasked >stray");
    const char *before = github_git(fmt("rev-parse %s", head_of(2)));
    merge(1, "--squash");
    github_control("delete", "{'number': 1, 'from_page': true}");
    restacked_after(1);
    EXPECT_TEXT(github_git(fmt("rev-parse %s", head_of(2))), before);
    WAIT_UNTIL(strstr(dump(github_list("comments")), "has work that is not published"));
    run_result(turn_start(session, "rm stray"));
    expect_pull(2, "trunk", "-uno +dos");
}

SYSTEM_TEST(stacks, a_turn_finds_out_by_itself_what_became_of_the_lower_one) {
    forge_up(AS_APP, NOTHING);
    session = session_on_repo("pr");
    EXPECT_HAS(tool_result_of(session, "forge_stack", "{'name': 'x'}"), "no pull request to stack");
    agent_stacks("echo one >first", "{'name': 'second'}");
    run_result(turn_start(session, "echo two >second"));

    /* The lower one is given up, so its changes leave the upper one. */
    github_control("delete", "{'number': 1}");
    model_calls("forge_stack", "{'name': 'third'}");
    run_result(turn_start(session, "true"));
    expect_pull(3, "trunk", "+two");
    EXPECT_HAS(tool_result_of(session, "forge_stack", "{'number': 1}"), "is not in your stack");

    /* The top has not been pushed when the one below it is squashed, and all files are lost. */
    merge(3, "--squash");
    github_control("delete", "{'number': 3}");
    lose_files_but("false");
    run_result(turn_start(session, "echo three >second"));
    expect_pull(4, "trunk", "-two +three");
    EXPECT_TEXT(github_git(fmt("rev-list --count trunk..%s", head_of(4))), "1");
}

SYSTEM_TEST(stacks, a_fork_has_all_in_one_and_a_rewind_leaves_later_ones_alone) {
    forge_up(AS_APP, NOTHING);
    session = session_on_repo("pr");
    run_result(turn_start(session, "echo one >first"));
    model_calls("forge_stack", "{'name': 'second'}");
    run_result(turn_start(session, "echo two >second"));
    const char *fork =
        json_text_at(api("POST", fmt("/v1/sessions/%s/fork", session), "{}").json, "id");
    run_result(turn_start(fork, "echo forked >third"));
    expect_pull(3, "trunk", "+one +two +forked");

    run_result(session_do(session, "rewind", "{\"turn\": 1}"));
    run_result(turn_start(session, "echo again >>first"));
    expect_pull(1, "trunk", "+one +again");
    expect_pull(2, head_of(1), "+two");
    EXPECT_TEXT(session_branch(session), head_of(1));
    cr_expect(json_array_size(json_at(api_get(fmt("/v1/sessions/%s", session)), "pull_requests")) ==
              2);

    run_result(session_do(session, "rewind", "{\"turn\": 2}"));
    run_result(turn_start(session, "tail -1 first >>second"));
    expect_pull(2, head_of(1), "+two +again");
    run_result(session_do(session, "rewind", "{\"turn\": 0}"));
    run_result(turn_start(session, "echo anew >first"));
    expect_pull(1, "trunk", "+anew");
}

SYSTEM_TEST(stacks, the_check_the_search_for_secrets_and_approval_hold_for_each_switch) {
    forge_up(AS_APP, NOTHING);
    EXPECT_HAS(tool_result_of(session_on_repo("push"), "forge_stack", "{'name': 'x'}"),
               "no pull request of its own");
    session = session_new(requote("{'repo': '" REPO "', 'publish': 'pr', 'check': 'test -e good',"
                                  " 'policy': {'approve_push': true}}"));
    agent_stacks("echo $TOKEN >note", "{'name': 'second'}");
    agent_stacks("touch good", "{'name': 'second'}");
    agent_stacks("echo one >note", "{'name': 'second'}");
    const char *run = turn_start(session, "echo two >note");
    for (size_t asked = 0; asked < 2; asked++) {
        WAIT_UNTIL(count_events(session, "question.asked") > asked);
        cr_expect(json_array_size(github_list("pulls")) == asked);
        command_says(0, fmt("approve %s", session));
    }
    run_result(run);
    Strings results = model_tool_results();
    EXPECT_HAS(results.items[1], "and then call forge_stack again");
    EXPECT_HAS(results.items[3], "secret");
    expect_pull(2, head_of(1), "-one +two");
    EXPECT_HAS(body_of(1), "**Check passed**");
}

SYSTEM_TEST(slow_stacks, one_of_two_repositories_is_stacked_among_kills) {
    static const char *const SERVICES[] = {"scheduler-1", "driver-1", "github-1"};
    forge_up(AS_APP, NOTHING);
    sh("git clone -q --bare github/acme/app.git github/acme/new.git");
    fault_arm("after-effect:git.push", "kill");
    fault_arm("after-effect:github.pull_request", "kill");
    agent_stacks("echo one >app/note; echo lib >new/note",
                 "{'name': 'second', 'repo': '" REPO "'}");
    agent_will("echo two >>app/note");
    json_t *task = task_do("coding-agent", "{'repos': ['" REPO "', 'acme/new'], 'prompt': 'p'}");
    session = json_text_at(task, "session_id");
    cr_assert(json_array_size(github_list("pulls")) == 3);
    for (size_t i = 0; i < COUNT_OF(SERVICES); i++) {
        size_t switches = count_events(session, "branch.switched");
        model_calls("forge_stack", "{'number': 2, 'repo': '" REPO "'}");
        const char *run = turn_start(session, fmt("echo %zu >>app/more", i));
        WAIT_UNTIL(count_events(session, "branch.switched") > switches + 1);
        stack_crash(SERVICES[i]);
        run_result(run);
    }
    expect_pull(1, "trunk", "+lib");
    expect_pull(2, "trunk", "+0 +1 +2 +one");
    expect_pull(3, head_of(2), "+two");
    github_git(fmt("merge-base --is-ancestor %s %s", head_of(2), head_of(3)));
}

SYSTEM_TEST(slow_stacks, a_conflict_with_the_new_base_waits_for_a_comment) {
    forge_up(AS_APP, NOTHING);
    stack_two();
    merge(1, "--squash");
    sh("cd clone; echo theirs >note; git commit -qam Theirs; git push -q origin HEAD:trunk");
    EXPECT_TEXT(json_text_at(restacked_after(1), "error.code"), "unresolved_conflict");
    WAIT_UNTIL(strstr(dump(github_list("comments")), "`unresolved_conflict`. Comment here"));
    agent_will("echo both >note; git add note");
    deliver("issue_comment", "created", WRITER ", 'comment.body': 'Resolve it', " ON_PULL(2));
    deliveries_run();
    EXPECT_HAS(dump(model_requests()), "These files have conflicts");
    expect_pull(2, "trunk", "-theirs +both");

    /* One that a person has closed is not opened again, and one that is merged downwards is left.
     */
    agent_stacks("true", "{'name': 'third'}");
    agent_stacks("echo 3 >third", "{'name': 'fourth'}");
    run_result(turn_start(session, "echo 4 >fourth"));
    merge(4, "--squash");
    restacked_after(4);
    EXPECT_TEXT(session_branch(session), head_of(3));
    expect_pull(3, head_of(2), "+4 +3");
    github_control("pull", "{'number': 3, 'state': 'closed'}");
    restacked_after(3);
    merge(2, "--squash");
    github_control("delete", "{'number': 2, 'from_page': true}");
    EXPECT_TEXT(outcome_of("pull_request", "closed", "'pull_request.number': 2"), "archived");
    cr_expect(json_array_size(github_list("pulls")) == 4);
}

SYSTEM_TEST(slow_stacks, lost_files_come_back_on_the_right_layer) {
    forge_up(AS_APP, NOTHING);
    stack_two();
    exec_ok(session, "echo upper >unsaved");
    run_result(session_do(session, "hibernate", "{}"));
    const char *early = sql("SELECT string_agg(quote_literal(id), ',') FROM snapshots");
    model_calls("forge_stack", "{'number': 1}");
    model_calls("ask_user", "{'question': 'Shall I go on?'}");
    const char *run = turn_start(session, "cat note >seen");
    WAIT_UNTIL(count_events(session, "question.asked"));
    /* The files that are left are the upper layer's, with an edit that has been published since. */
    lose_files_but(fmt("id IN (%s)", early));
    command_says(0, fmt("answer %s Go on", session));
    run_result(run);
    cr_expect(count_events(session, "sandbox.rolled_back") == 1);
    expect_pull(1, "trunk", "+one +one");
    expect_pull(2, head_of(1), "-one +two +upper");
}

SYSTEM_TEST(stacks, the_lower_one_neither_closes_the_issue_nor_gets_the_work_of_the_upper) {
    forge_up(AS_APP, NOTHING);
    sh("git clone -q --bare github/" REPO ".git github/acme/new.git; cd clone\n"
       "git config -f .gitmodules submodule.lib.path lib; mkdir lib\n"
       "git config -f .gitmodules submodule.lib.url ../new.git; git add .gitmodules\n"
       "git update-index --add --cacheinfo 160000 $(git rev-parse HEAD) lib\n"
       "git commit -qm Library; git push -q");
    agent_stacks("echo one >note", "{'name': 'second'}");
    agent_will("echo two >lib/note; echo two >>note");
    deliver("issues", "labeled", WRITER ", 'label.name': 'outboard', 'issue.number': 40");
    session = json_text_at(deliveries_run(), "session_id");
    EXPECT_HAS(body_of(3), "Closes #40.");
    EXPECT_HAS(body_of(1), "This is a part of #40.");

    model_calls("forge_stack", "{'number': 1}");
    agent_will(fmt("git checkout -q %s", head_of(3)));
    agent_will(fmt("git checkout -q %s; echo more >more", head_of(1)));
    run_result(message_send(session, "Change the first"));
    EXPECT_HAS(dump(model_requests()), "the branch of another pull request");
    expect_pull(1, "trunk", "+more +one");
    cr_expect(!strstr(body_of(1), "Closes"));
    EXPECT_HAS(github_git(fmt("diff --name-only %s...%s", head_of(1), head_of(3))), "lib");

    merge(3, "--squash");
    restacked_after(3);
    EXPECT_HAS(body_of(1), "Closes #40.");
}
