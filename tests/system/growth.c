/* Storage and transfers follow the change. tests/bench has the same at larger sizes. */
#include "tests/system/support/growth.h"

#include "tests/system/support/fake_model.h"

#include <string.h>

#define TURNS 2

static const char *checked_out(const char *session) {
    return exec_ok(session, "git fsck --no-dangling 2>&1; git rev-parse HEAD; git tag");
}

static void check_new_commits_are_cheap(void) {
    trunk_add_files(3, 10000);
    sh("cd clone; git tag moved; git tag -am Gone gone; git push -q --tags");
    const char *first = session_on_repo("push");
    turn_of_one_line(first);
    trunk_change_files(1);
    sh("cd clone; git tag late HEAD^; git tag -f moved; git tag -d gone;"
       "git push -qf --tags origin :gone");
    int64_t sent = forge_bytes();
    turn_of_one_line(first);
    cr_expect(forge_bytes() - sent < 50000);

    int64_t stored = blob_bytes();
    const char *second = session_on_repo("none");
    turn_of_one_line(second);
    cr_expect(blob_bytes() - stored < 2 * MIB, "%ld bytes", blob_bytes() - stored);
    const char *head = github_git("rev-parse trunk");
    EXPECT_TEXT(checked_out(second), fmt("%s\nlate\nmoved", head));
    EXPECT_TEXT(exec_ok(second, "git rev-parse moved"), head);
}

static void check_links_follow_the_remote(void) {
    const char *dropped = sh("cd clone; head -c 300K /dev/urandom >leak; git add leak;"
                             "git commit -qm Leak; git push -q; git rev-parse HEAD:leak");
    exec_ok(session_on_repo("none"), "test -f leak");
    sh("cd clone; git reset -q --hard HEAD^; git push -qf");
    const char *packs = fmt("! git cat-file -e %s && ls .git/objects/pack/*.pack | wc -l", dropped);
    EXPECT_TEXT(exec_ok(session_on_repo("none"), packs), "2");

    EACH (harm, STRINGS("rm", "truncate -s 1000")) {
        sh(fmt("%s $(grep -rl '^# v2 git bundle' data/blobs)", *harm));
        EXPECT_TEXT(exec_ok(session_on_repo("none"), packs), "1");
    }
}

static void check_a_large_file_is_moved_once(const char *session) {
    exec_ok(session, "true");
    int64_t sent = forge_bytes();
    run_result(turn_start(session, "head -c 3000000 /dev/urandom >large.bin"));
    cr_expect(forge_bytes() - sent < 3100000);
    /* One is the history's pack, and the other is the file. */
    EXPECT_TEXT(exec_ok(session, "find .git/objects -size +2M | wc -l"), "2");
    int64_t stored = blob_bytes();
    sent = forge_bytes();
    for (int turn = 0; turn < TURNS; turn++) {
        turn_of_one_line(session);
    }
    cr_expect(blob_bytes() - stored < TURNS * MIB * 3 / 2, "%ld bytes", blob_bytes() - stored);
    cr_expect(forge_bytes() - sent < TURNS * 50000L);
}

/* The bundle has left out what was pushed, and then neither the forge nor the mirror has that. */
static void check_a_lost_branch_is_sent_whole(const char *session) {
    model_runs("echo last >>notes.txt");
    model_replies("{'text': 'Done.', 'hold': true}");
    const char *run = message_send(session, "Go on");
    WAIT_UNTIL(strstr(dump(model_requests()), "echo last"));
    github_git(fmt("branch -D %s", session_branch(session)));
    sh("rm -r data/github/*/repos/*");
    model_release();
    run_result(run);
    EXPECT_TEXT(github_git(fmt("cat-file -s %s:large.bin", session_branch(session))), "3000000");
    EXPECT_HAS(github_git(fmt("show %s:notes.txt", session_branch(session))), "last");
}

static void check_old_captures_are_pruned(const char *session) {
    const char *lost =
        exec_ok(session, "date +%N | git hash-object -w --stdin;"
                         "find .git/objects -type f -exec touch -d '15 days ago' {} +;"
                         "date -d '8 days ago' +%s >.git/outboard-tidied");
    const char *large = "find .git/objects -name '*.pack' -size +2M -size -4M -mtime +9";
    const char *shared = exec_ok(session, large);
    session_patch(session);
    exec_ok(session, fmt("! git cat-file -e %s && test -f %s && git fsck", lost, shared));
}

SYSTEM_TEST(growth, follows_the_change) {
    stack_up(github_start(AS_APP, model_start(NOTHING)), NOTHING);
    check_new_commits_are_cheap();
    check_links_follow_the_remote();
    const char *session = session_on_repo("push");
    check_a_large_file_is_moved_once(session);
    check_old_captures_are_pruned(session);
    check_a_lost_branch_is_sent_whole(session);
    sh(fmt("cd clone; git apply %s; git fetch -q; git add .; git diff --cached --quiet origin/%s",
           session_patch(session), session_branch(session)));
}
