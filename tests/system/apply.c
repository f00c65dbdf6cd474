/* `outboard apply`, again and again, while the session and the checkout both move. */
#include "tests/system/support/people.h"
#include "tests/system/support/shared_stack.h"
#include "tests/system/support/tasks.h"

#include <string.h>

static const char *session_on_project(void) {
    sh("git init -q -b main project; cd project; seq 9 >one; seq 9 >two; git add .\n"
       "git commit -qm First");
    stack_share();
    return session_new(fmt("{\"repo\": \"%s/project\"}", scratch()));
}

static const char *apply(const char *session, int status) {
    Ran ran = sh_try(fmt("cd project; OUTBOARD_URL=%s OUTBOARD_TOKEN=%s %s apply %s", stack.url,
                         stack.token, program("outboard"), session));
    cr_expect(ran.status == status, "%s", ran.out);
    return ran.out;
}

SYSTEM_TEST(slow_apply, leaves_work_alone_that_has_become_the_sessions_base) {
    const char *session = session_on_project();
    exec_ok(session, "sed -i 1s/$/kept/ one");
    cr_expect(!strstr(apply(session, 0), "Took back"));
    sh("git -C project commit -qam Kept");
    task_do("run-sandbox-command",
            fmt("{'session_id': '%s', 'command': 'touch', 'args': ['new']}", session));
    cr_expect(!strstr(apply(session, 0), "Took back"));
    EXPECT_TEXT(sh("git -C project status --short"), "?? new");

    exec_ok(session, "rm new");
    EXPECT_HAS(apply(session, 0), "Took back");
    EXPECT_TEXT(sh("git -C project status --short"), "");
}

SYSTEM_TEST(slow_apply, takes_back_each_file_that_it_can_and_names_the_others) {
    const char *session = session_on_project();
    exec_ok(session, "echo a >gone; echo b >'my edit'; echo c >dropped; rm two; ln -s one two");
    apply(session, 0);
    sh("cd project; echo mine >>'my edit'; rm dropped");
    exec_ok(session, "rm gone 'my edit' dropped; git checkout two; sed -i 1s/$/theirs/ one");

    /* A patch that does not fit leaves even the files that could be taken back. */
    sh("mv project/one aside");
    EXPECT_HAS(apply(session, 1), "nothing was changed");
    EXPECT_TEXT(sh("cd project; cat gone; readlink two; mv ../aside one"), "a\none");

    sh("sed -i 1s/$/mine/ project/one");
    const char *said = apply(session, 1);
    EXPECT_HAS(said, "but for conflicts");
    EXPECT_HAS(said, "my edit has been changed");
    cr_expect(!strstr(said, "dropped"), "%s", said);
    EXPECT_TEXT(sh("cd project; git status --short | cut -c4- | xargs"), "one my edit");

    /* The patch that conflicted is the one to take back next. */
    sh("cd project; seq 9 | sed 1s/$/theirs/ >one; git reset -q");
    exec_ok(session, "git checkout one");
    apply(session, 0);
    EXPECT_TEXT(sh("cd project; git status --short | cut -c4- | xargs"), "my edit");
}

SYSTEM_TEST(slow_apply, stages_nothing_even_when_it_merges) {
    const char *session = session_on_project();
    exec_ok(session, "sed -i 4s/$/theirs/ one");
    sh("cd project; sed -i 2s/$/mine/ one; git commit -qam Mine; echo staged >>two; git add two");
    apply(session, 0);
    EXPECT_TEXT(sh("head -4 project/one | xargs"), "1 2mine 3 4theirs");
    EXPECT_TEXT(sh("git -C project diff --cached --name-only"), "two");
}
