/* One folder of the stack is a small tmpfs, in a mount namespace of its own, and is filled up. */
#include "tests/system/support/fake_github.h"
#include "tests/system/support/fake_model.h"
#include "tests/system/support/faults.h"

#include <string.h>
#include <unistd.h>

static const char *filler;

static void stack_up_on_small_disk(const char *folder, Strings env) {
    /* An ordinary user keeps capabilities for the mount alone; bubblewrap would refuse them. */
    bool root = geteuid() == 0;
    const char *unshare = root ? "unshare -m" : "unshare -m --map-current-user --keep-caps";
    const char *mount = fmt("mount -t tmpfs -o size=96m,mode=700 small data/%s", folder);
    sh(fmt("mkdir -m 700 data data/%s", folder));
    Ran tried = sh_try(fmt("%s %s", unshare, mount));
    if (tried.status != 0) {
        cr_skip_test("no tmpfs can be mounted here: %s", tried.out);
    }
    const char *script =
        fmt("exec %s sh -c '%s && exec setpriv %s --pdeathsig TERM \"$@\"' - \"$@\"", unshare,
            mount, root ? "" : "--inh-caps -all --ambient-caps -all");
    strings_extend(&test_arena, &stack.launcher, STRINGS("sh", "-c", script, "-"));
    stack_up(env, NOTHING);
    filler = fmt("/proc/%d/root%s/%s/filler", stack.up->pid, stack.data_dir, folder);
}

static void fill(void) {
    EXPECT_HAS(sh_try(fmt("head -c 100M /dev/zero >>%s", filler)).out, "No space left");
}

static void make_room(void) {
    cr_assert(unlink(filler) == 0);
}

/* The disk fills up as each of these steps of one turn begins, and has room after it has failed. */
static void fill_during(const char *folder, Strings kinds) {
    stack_up_on_small_disk(folder, model_start(github_start(AS_APP, NOTHING)));
    EACH (kind, kinds) {
        fault_arm(fmt("job-taken:%s", *kind), "stop");
    }
    const char *session = session_on_repo("pr");
    const char *run = turn_start(session, "echo ran >>ran");
    EACH (kind, kinds) {
        pid_t worker = fault_await(fmt("job-taken:%s", *kind));
        size_t before = count_events(session, "step.retrying");
        fill();
        thaw(worker);
        WAIT_UNTIL(count_events(session, "step.retrying") > before ||
                   count_events(session, "run.finished"));
        json_t *retry = json_array_get(events_of(session, "step.retrying"), before);
        cr_assert(retry, "%s", dump(run_wait(run)));
        EXPECT_TEXT(json_text_at(retry, "data.kind"), *kind);
        const char *why = json_text_at(retry, "data.error.message");
        cr_expect(strstr(why, "disk is full") || strstr(why, "No space left"), "%s", why);
        make_room();
    }
    const char *branch = json_text_at(run_result(run), "branch");
    EXPECT_TEXT(github_git(fmt("show %s:ran", branch)), "ran");
    EXPECT_TEXT(github_git(fmt("rev-list --count trunk..%s", branch)), "1");
    cr_expect(json_array_size(github_list("pulls")) == 1);
}

SYSTEM_TEST(full_disk, under_the_driver) {
    fill_during("driver",
                STRINGS("sandbox.start", "sandbox.checkout", "sandbox.capture", "sandbox.sync"));
}

SYSTEM_TEST(full_disk, under_a_tool_that_writes_a_file) {
    stack_up_on_small_disk("driver", model_start(NOTHING));
    const char *session = session_new("{}");
    exec_ok(session, "echo one >old");
    EACH (path, STRINGS("old", "new")) {
        size_t asked = json_array_size(model_requests());
        size_t waits = count_events(session, "step.retrying");
        model_calls("read", "{'path': 'old'}");
        model_replies(fmt("{'hold': true, 'calls': [{'name': 'write',"
                          " 'arguments': {'path': '%s', 'content': 'two'}}]}",
                          *path));
        model_says("Done.");
        const char *run = message_send(session, "Write it");
        WAIT_UNTIL(json_array_size(model_requests()) == asked + 2);
        fill();
        model_release();
        WAIT_UNTIL(count_events(session, "step.retrying") > waits ||
                   json_is_string(json_at(api_get(fmt("/v1/runs/%s", run)), "finished_at")));
        make_room();
        run_result(run);
        EXPECT_TEXT(exec_ok(session, fmt("cat %s", *path)), "two");
    }
}

SYSTEM_TEST(full_disk, under_the_blob_store) {
    fill_during("blobs", STRINGS("git.fetch", "sandbox.capture"));
}

SYSTEM_TEST(full_disk, under_the_mirrors) {
    fill_during("github", STRINGS("git.fetch", "git.push"));
}

SYSTEM_TEST(full_disk, an_outcome_that_cannot_be_journaled_is_still_not_repeated) {
    stack_up_on_small_disk("driver", NOTHING);
    const char *session = session_new("{}");
    fault_arm("after-effect:sandbox.exec", "stop");
    fault_arm("before-result:sandbox.exec", "kill");
    const char *run = exec_start(session, "echo ran | tee -a ran");
    pid_t driver = fault_await("after-effect:sandbox.exec");
    fill();
    thaw(driver);
    fault_await("before-result:sandbox.exec");
    EXPECT_HAS(slurp(stack.up->log), "cannot journal an outcome");
    make_room();
    EXPECT_TEXT(json_text_at(run_result(run), "stdout"), "ran\n");
    EXPECT_TEXT(exec_ok(session, "cat ran"), "ran");
}

SYSTEM_TEST(full_disk, under_postgres) {
    stack_up_on_small_disk("postgres", NOTHING);
    const char *session = session_new("{}");
    exec_ok(session, "true");
    fill();
    /* Until a table or an index needs another page. */
    SCOPED(Buf) expected = {0};
    Response response = {.status = 202};
    for (int n = 0; response.status == 202; n++) {
        const char *padding = sh("head -c 3000 /dev/urandom | base64 -w0");
        response = api("POST", fmt("/v1/sessions/%s/exec", session),
                       fmt("{\"command\": \"echo %d >>ran # %s\"}", n, padding));
        if (response.status == 202) {
            buf_printf(&expected, "%d\n", n);
        }
    }
    cr_assert(response.status == 503, "%d %s", response.status, response.body.data);
    EXPECT_HAS(response.headers, "Retry-After");
    EXPECT_HAS(slurp(stack.up->log), "No space left");

    make_room();
    api_get("/readyz");
    EXPECT_TEXT(json_text_at(run_result(exec_start(session, "touch ran; cat ran")), "stdout"),
                buf_text(&expected));
    expect_gapless(session);
}
