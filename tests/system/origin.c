/* A sandbox reads its repositories through `origin`, the content of Git LFS included. */
#include "tests/system/support/command.h"
#include "tests/system/support/fake_github.h"
#include "tests/system/support/fake_model.h"
#include "tests/system/support/fake_server.h"
#include "tests/system/support/fake_vercel.h"
#include "tests/system/support/faults.h"
#include "tests/system/support/people.h"

#define TRACK_ART "git lfs install --local >/dev/null; git lfs track '*.psd' >/dev/null\n"

static const char *session;

static const char *person_pushes(const char *command, const char *ref) {
    return sh(fmt("cd clone; git checkout -q --detach origin/trunk; %s; git add .\n"
                  "git commit -qm Theirs --author 'Person <person@example.com>'\n"
                  "git push -q origin HEAD:%s >/dev/null; git rev-parse HEAD",
                  command, ref));
}

static const char *on_branch(const char *format) {
    return github_git(fmt(format, session_branch(session)));
}

static json_t *failed_turn(const char *command, const char *code) {
    json_t *run = run_wait(turn_start(session, command));
    EXPECT_TEXT(json_text_at(run, "error.code"), code);
    return run;
}

CONFORMANCE_TEST(origin_is_live_under_every_policy_and_only_for_the_sessions_repositories) {
    stack_up(model_start(github_start(AS_APP, STRINGS("OUTBOARD_NETWORK=none"))), NOTHING);
    sh("git clone -q --bare github/" REPO ".git github/acme/other.git");
    person_pushes(TRACK_ART "echo pixels >art.psd", "trunk");
    session = session_on_repo("pr");
    EXPECT_TEXT(exec_ok(session, "cat art.psd"), "pixels");

    /* All of this comes after the checkout, and is too large to go through Redis. */
    const char *topic = person_pushes("head -c 300K /dev/urandom >large", "refs/heads/topic");
    sh("cd clone; git tag -am One v1; git push -q --tags\n"
       "for i in $(seq 40); do git branch b$i $(git commit-tree -m $i HEAD:); done\n"
       "git push -q origin 'refs/heads/b*'");
    const char *fork = person_pushes("echo more >more.psd", "refs/pull/7/head");
    stack_crash("driver-1");
    EXPECT_TEXT(
        exec_ok(session, "git fetch -q; git rev-parse origin/topic; git describe origin/topic"),
        fmt("%s\nv1", topic));
    run_result(turn_start(session,
                          "git fetch -q origin pull/7/head; git merge -q --no-ff FETCH_HEAD\n"
                          "cp more.psd seen"));
    EXPECT_TEXT(on_branch("rev-parse %s^^2"), fork);
    EXPECT_TEXT(on_branch("show %s:seen"), "more");

    EXPECT_HAS(exec_ok(session, "git push origin HEAD 2>&1; true"),
               "published when your turn ends");
    EXPECT_HAS(exec_ok(session,
                       "git ls-remote $(git remote get-url origin | sed s/app/other/) 2>&1; true"),
               "only the session's own repositories");
    cr_expect(count_events(session, "network.denied") == 0);
}

SYSTEM_TEST(origin, says_why_it_cannot_answer_and_waits_for_a_worker_that_restarts) {
    stack_up(model_start(github_start(AS_APP, NOTHING)), NOTHING);
    session = session_on_repo("pr");
    run_result(turn_start(session, "touch one"));
    EXPECT_HAS(exec_ok(session, "git fetch origin $(printf %040d 7) 2>&1; true"), "no such commit");
    EXPECT_HAS(exec_ok(session, "git -c protocol.version=0 fetch 2>&1; true"), "only version 2");
    EXPECT_TEXT(exec_ok(session, "git clone -q $(git remote get-url origin) /tmp/copy\n"
                                 "git -C /tmp/copy branch --show-current"),
                "trunk");

    const char *later = person_pushes("touch later", "trunk");
    const char *signals = strstr(redis_cli("KEYS outboard:signals:github*"), "signals:");
    freeze(stack_pid("github-1"));
    const char *run = exec_start(session, "git fetch -q; git rev-parse origin/trunk");
    WAIT_UNTIL(strstr(redis_stream(signals), "ls-refs"));
    stack_crash("github-1");
    EXPECT_TEXT(json_text_at(run_result(run), "stdout"), fmt("%s\n", later));

    /* A stale list is never passed off as the remote's. */
    sh("mv github/" REPO ".git away");
    EXPECT_HAS(exec_ok(session, "git fetch 2>&1; true"), "outboard: acme/app does not exist");
    run_result(turn_start(session, "true"));
    cr_expect(count_events(session, "repo.not_synced") == 1);
    EXPECT_HAS(dump(model_requests()), "may be out of date");
}

SYSTEM_TEST(origin, files_of_lfs_are_pushed_through_it_or_refused_with_the_reason) {
    stack_up(model_start(github_start(AS_APP, NOTHING)), NOTHING);
    EXPECT_STATUS(
        api("PUT", "/v1/secrets/KEY", "{\"value\":\"hidden-in-pixels\",\"delivery\":\"env\"}"),
        200);
    person_pushes(TRACK_ART "echo old >old.psd; echo gone >gone.psd; echo plain >x.bin", "trunk");
    const char *gone = sh("echo gone | sha256sum | cut -c-64");
    sh(fmt("find github -name %s -delete", gone));
    session = session_on_repo("pr");
    run_result(turn_start(session,
                          "echo 1 >'new one.psd'; git add .; git commit -qm One\n"
                          "echo 2 >'new one.psd'; echo more >>old.psd; cp gone.psd copy.psd"));
    EXPECT_HAS(dump(model_requests()), "are only pointers");
    EXPECT_HAS(on_branch("show '%s:new one.psd'"), "oid sha256:");
    EXPECT_TEXT(exec_ok(session, "git status --porcelain"), "");
    EXPECT_TEXT(sh(fmt("cd clone; git apply %s 2>/dev/null; cat new* old.psd; git checkout -q .; "
                       "git clean -qf",
                       session_patch(session))),
                "2\nold\nmore");
    EXPECT_TEXT(sh("find github -path '*/lfs/objects/*' -type f | xargs cat | sort | xargs"),
                "1 2 more old old");

    /* One file is moved into LFS, and another within it, where its first path ceases to count. */
    run_result(turn_start(session, "git lfs track '*.bin' first; git add --renormalize x.bin\n"
                                   "echo moved >first; git add .; git commit -qm First\n"
                                   "git mv first second; sed -i s/^first/second/ .gitattributes"));
    EXPECT_HAS(on_branch("show %s:x.bin"), "oid sha256:");
    EXPECT_HAS(sh("find github -path '*/lfs/objects/*' -type f | xargs cat | sort | xargs"),
               "moved old old plain");

    const char *pushed = on_branch("rev-parse %s");
    json_t *run = failed_turn("echo $KEY >leak.psd", "secret_in_changes");
    EXPECT_HAS(json_text_at(run, "error.message"), "leak.psd");
    failed_turn("rm leak.psd; echo unsent | git lfs pointer --file /dev/stdin >lost.psd",
                "lfs_object_missing");
    run = failed_turn("rm lost.psd; echo raw >raw.psd; git update-index --add --cacheinfo 100644 "
                      "$(git hash-object -w --no-filters raw.psd) raw.psd; git commit -qm Raw",
                      "lfs_not_supported");
    EXPECT_HAS(json_text_at(run, "error.message"), "raw.psd");
    EXPECT_TEXT(on_branch("rev-parse %s"), pushed);
}

SYSTEM_TEST(origin, files_of_lfs_in_a_local_repository_are_read_approved_pushed_and_applied) {
    sh("git init -q -b main project; cd project;" TRACK_ART
       "echo old >a.psd; echo old >b.psd; git add .; git commit -qm First");
    stack_up(model_start(NOTHING), NOTHING);
    const char *repo = fmt("'repo': '%s/project'", scratch());
    session = session_new(requote(fmt("{%s, 'policy': {'read_only': true}}", repo)));
    EXPECT_TEXT(exec_ok(session, "git hash-object a.psd >/dev/null && cat a.psd"), "old");

    session = session_new(
        requote(fmt("{%s, 'publish': 'push', 'policy': {'approve_push': true}}", repo)));
    const char *run =
        turn_start(session, "echo NEW | tee -a a.psd b.psd; git config user.email a@b\n"
                            "git commit -qasm Mine");
    WAIT_UNTIL(count_events(session, "question.asked"));
    EXPECT_HAS(command_says(0, fmt("answer %s", run)), "+NEW");
    command_says(0, fmt("approve %s", session));
    run_result(run);
    EXPECT_TEXT(sh("cat project/.git/lfs/objects/*/*/* | sort | xargs"), "NEW old old");
    EXPECT_HAS(sh(fmt("git -C project log -1 %s", session_branch(session))),
               "Signed-off-by: Outboard <outboard@localhost>");

    const char *apply =
        fmt("cd project; OUTBOARD_URL=%s OUTBOARD_TOKEN=%s %s apply %s &>/dev/null\n"
            "cat a.psd b.psd | xargs",
            stack.url, stack.token, program("outboard"), session);
    EXPECT_TEXT(sh(apply), "old NEW old NEW");
    exec_ok(session, "echo again >>a.psd; echo old >b.psd");
    EXPECT_TEXT(sh(apply), "old NEW again old");
}
