/* What is published, from repositories and changes of every kind. */
#include "tests/system/support/fake_github.h"
#include "tests/system/support/fake_model.h"

#include <unistd.h>

#define LFS_POINTER "version https://git-lfs.github.com/spec/v1\noid sha256:%064d\nsize 12345"

static const char *branches(void) {
    return github_git("for-each-ref --format='%(refname:short)'");
}

SYSTEM_TEST(publish, goes_as_far_as_the_mode_says_and_never_without_changes) {
    stack_up(model_start(github_start(AS_APP, NOTHING)), NOTHING);
    json_t *idle = run_result(turn_start(session_on_repo("pr"), "touch undone; rm undone"));
    EXPECT_TEXT(dump(json_at(idle, "pull_requests")), "[]");

    const char *session = session_on_repo("none");
    run_result(turn_start(session, "echo 1 >new"));
    EXPECT_TEXT(exec_ok(session, "git log --format=%s; git status -s"), "First\n?? new");
    EXPECT_HAS(slurp(session_patch(session)), "+++ b/new");

    session = session_on_repo("commit");
    run_result(turn_start(session, "echo 1 >new"));
    EXPECT_TEXT(exec_ok(session, "git log --format=%s; git status -s"),
                "Make the requested change\nFirst");
    EXPECT_HAS(slurp(session_patch(session)), "+++ b/new");
    EXPECT_TEXT(branches(), "trunk");

    session = session_on_repo("push");
    run_result(turn_start(session, "echo 1 >new; git add new; git commit -qm 'By the agent'"));
    const char *branch = session_branch(session);
    EXPECT_TEXT(branches(), fmt("%s\ntrunk", branch));
    EXPECT_TEXT(github_git(fmt("show %s:new", branch)), "1");
    EXPECT_TEXT(dump(github_list("pulls")), "[]");

    /* A turn that changes nothing adds no commit, and one that undoes it all is pushed. */
    run_result(turn_start(session, "true"));
    run_result(turn_start(session, "rm new"));
    EXPECT_TEXT(github_git(fmt("rev-list --count trunk..%s", branch)), "2");
    EXPECT_TEXT(github_git(fmt("diff trunk %s", branch)), "");

    /* As after a merge. */
    github_git(fmt("branch -D %s", branch));
    run_result(turn_start(session, "echo 2 >new"));
    EXPECT_TEXT(github_git(fmt("show %s:new", branch)), "2");
}

SYSTEM_TEST(publish, every_kind_of_change_is_in_the_patch_and_the_commit) {
    stack_up(model_start(github_start(AS_APP, NOTHING)), NOTHING);
    const char *pointer = fmt(LFS_POINTER, 7);
    sh(fmt(
        "cd clone; echo '%s' >film.mov; seq 50 >old; echo bye >doomed; echo '*.log' >.gitignore\n"
        "git add .; echo '*.mov filter=lfs diff=lfs merge=lfs -text' >.gitattributes\n"
        "git add .gitattributes; git commit -qm Second; git push -q",
        pointer));
    const char *session = session_on_repo("push");
    run_result(turn_start(session, "printf 'a\\0\\377b' >image.bin; rm doomed; mv old renamed\n"
                                   "ln -s /etc/passwd link; chmod +x test.sh; echo x >build.log\n"
                                   "printf 'caf\\351\\r\\n' >'naïve name'; git init -q nested\n"
                                   "cd nested; echo in >file; git add .; git commit -qm In\n"
                                   "cd ..; cp -r nested staged; git add staged"));
    const char *branch = session_branch(session);
    EXPECT_TEXT(github_git(fmt("-c core.quotePath=false diff --name-status trunk %s", branch)),
                "D\tdoomed\nA\timage.bin\nA\tlink\nA\tnaïve name\nA\tnested/file\n"
                "R100\told\trenamed\nA\tstaged/file\nM\ttest.sh");
    EXPECT_TEXT(github_git(fmt("show %s:image.bin | od -An -tx1", branch)), " 61 00 ff 62");
    EXPECT_HAS(github_git(fmt("ls-tree %s link", branch)), "120000 blob");
    EXPECT_TEXT(github_git(fmt("show %s:film.mov", branch)), pointer);
    EXPECT_TEXT(exec_ok(session, "cat film.mov"), pointer);
    EXPECT_TEXT(sh(fmt("cd clone; git apply --index --whitespace=nowarn %s; git write-tree",
                       session_patch(session))),
                github_git(fmt("rev-parse %s^{tree}", branch)));
}

SYSTEM_TEST(publish, works_on_top_of_a_history_that_was_cut_short) {
    stack_up(model_start(github_start(AS_APP, STRINGS("OUTBOARD_CLONE_DEPTH=3"))), NOTHING);
    const char *grow = "cd clone; for i in $(seq 10); do echo $i >>log; git add .\n"
                       "git commit -qm $i; done; git push -q";
    sh(grow);
    const char *early = session_on_repo("pr");
    const char *early_base = github_git("rev-parse trunk");
    EXPECT_TEXT(exec_ok(early, "git fsck --no-dangling; git log --format=%s | xargs"), "10 9 8");

    /* The base moves on, and takes the mirror along. */
    sh(grow);
    const char *late = session_on_repo("pr");
    run_result(turn_start(late, "touch late"));
    run_result(turn_start(early, "touch early"));
    run_result(turn_start(early, "touch again"));
    EXPECT_TEXT(github_git(fmt("rev-parse %s~2", session_branch(early))), early_base);
    EXPECT_TEXT(github_git(fmt("rev-list --count %s", session_branch(late))), "22");
    github_git("fsck --strict");
    cr_expect(json_array_size(github_list("pulls")) == 2);
}

/* `folder` is a repository on `trunk`, with a file "mine" that is not committed. */
static void expect_pushed_back(const char *folder) {
    const char *git = fmt("git --no-optional-locks -c 'safe.directory=*' -C %s", folder);
    const char *session =
        session_new(fmt("{\"repo\": \"%s/%s\", \"publish\": \"pr\"}", scratch(), folder));
    run_result(turn_start(session, "ls >listing"));
    json_t *result = run_result(turn_start(session, "touch more"));
    EXPECT_TEXT(dump(json_at(result, "pull_requests")), "[]");
    EXPECT_TEXT(sh(fmt("%s show %s:listing", git, session_branch(session))), "count\nlisting");
    EXPECT_TEXT(sh(fmt("%s rev-list --count trunk..%s", git, session_branch(session))), "2");
    EXPECT_HAS(sh(fmt("%s status -sb", git)), "## trunk");
    EXPECT_TEXT(sh(fmt("%s status -s", git)), "?? mine");
}

static void make_local_repository(void) {
    sh("git init -q -b trunk project; cd project\n"
       "for i in 1 2 3; do echo $i >count; git add .; git commit -qm $i; done; touch mine");
}

SYSTEM_TEST(publish, a_local_repository_gets_the_branch_even_if_it_is_shallow) {
    stack_up(model_start(NOTHING), NOTHING);
    make_local_repository();
    expect_pushed_back("project");
    sh("git clone -q --depth 1 file://$PWD/project shallow; touch shallow/mine");
    expect_pushed_back("shallow");
}

SYSTEM_TEST(publish, root_pushes_to_a_local_repository_as_its_owner) {
    if (geteuid() != 0) {
        cr_skip_test("only root can act as another user");
    }
    stack_up(model_start(NOTHING), NOTHING);
    make_local_repository();
    sh("git config --global safe.directory '*'; chown -R 54321:54321 project");

    const char *body = fmt("{\"repo\": \"%s/project\"}", scratch());
    json_t *shut_out = run_wait(exec_start(session_new(body), "true"));
    EXPECT_HAS(json_text_at(shut_out, "error.message"), "its owner (uid 54321) cannot reach it");

    sh("chmod o+x .");
    expect_pushed_back("project");
    EXPECT_TEXT(sh("find project ! -uid 54321"), "");
}

SYSTEM_TEST(publish, invents_no_change_and_drops_none_in_silence) {
    stack_up(model_start(github_start(WITH_PLAIN_TOKEN, NOTHING)), NOTHING);
    sh("cd clone; printf 'a\\r\\n' >'old notes.txt'; git add .; git commit -qm CRLF\n"
       "echo '*.txt text eol=lf' >.gitattributes; git add .gitattributes\n"
       "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),lib\n"
       "git commit -qm Rules; git push -q");
    const char *session = session_on_repo("pr");
    json_t *untouched = run_result(turn_start(session, "touch 'old notes.txt'"));
    cr_expect(json_is_null(json_at(untouched, "pushed_commit")), "%s", dump(untouched));

    json_t *refused = run_wait(turn_start(session, "echo new >lib/new.c"));
    EXPECT_HAS(json_text_at(refused, "error.message"), "submodule folder lib");
    run_result(turn_start(session, "mv lib/new.c .; git checkout -q --orphan other"));
    EXPECT_TEXT(github_git(fmt("diff --name-status trunk %s", session_branch(session))),
                "A\tnew.c");

    const char *stranded = session_on_repo("push");
    exec_ok(stranded, "true");
    sh("cd clone; git commit -q --amend -m Reworded; git push -qf");
    github_git(fmt("branch -D %s", session_branch(session)));
    EXPECT_TEXT(json_text_at(run_wait(turn_start(stranded, "touch more")), "error.code"),
                "base_rewritten");
}

SYSTEM_TEST(publish, changes_are_captured_beside_a_process_that_makes_and_removes_files) {
    sh("git init -q repo; cd repo; mkdir folder; touch file folder/in; git add .\n"
       "git commit -qm First; rm -r file folder; mkdir file; touch file/in; ln -s file folder");
    const char *churn = "const fs = require('fs'), names = [...Array(20).keys()];"
                        "console.log('started');"
                        "for (const end = Date.now() + 60000; Date.now() < end;) {"
                        "  for (const name of names) fs.writeFileSync('repo/tmp' + name, 'x');"
                        "  for (const name of names) fs.unlinkSync('repo/tmp' + name);"
                        "}";
    background_first_line(background_start(STRINGS("node", "-e", churn), NOTHING));
    sh("cd repo; for _ in $(seq 10); do\n"
       "  bash " SOURCE_DIR "/services/driver/scripts/capture.sh tree '' HEAD '' '' '' >../out\n"
       "done");
    EXPECT_TEXT(sh("git -C repo ls-tree -r --name-only $(head -1 out) | grep -v ^tmp"),
                "file/in\nfolder");
}
