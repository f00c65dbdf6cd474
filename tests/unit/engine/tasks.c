/* What the API's tasks make of their steps' results. */
#include "proto/messages/tasks.h"
#include "proto/messages/forge_jobs.h"
#include "proto/session/inputs.h"
#include "tests/unit/engine/fake_workers.h"

#define TASK "run_task"
#define RECEIVER "https://receiver.test/"

static size_t answered;

static World *world_on_repo(const char *publish, const char *check) {
    World *world = world_new(&CATALOG);
    SessionState state = {.publish = publish,
                          .branch = "agent/mend",
                          .checkouts = {&(Checkout){"acme/app"}, 1},
                          .check = {.command = check, .timeout_s = 60}};
    world->record.row.state = wire_encode_in(scratch, &WIRE_SESSION_STATE, &state);
    answered = 0;
    return world;
}

/*
 * Has the fake workers answer each job, up to the first of this type whose request holds any
 * `words`. That one is returned unanswered. With no type, they answer all that there is.
 */
static Dispatch work_until(World *world, const JobType *type, const char *words) {
    while (answered < world->sent.count) {
        Dispatch sent = world->sent.items[answered++];
        if (type && text_equal(sent.job.kind, type->kind) &&
            (!words || slice_contains(sent.job.body, slice_of(words)))) {
            return sent;
        }
        world_report(world, sent, fake_outcome(world, &sent.job));
    }
    CHECK(!type);
    return (Dispatch){0};
}

static void work(World *world) {
    work_until(world, NULL, NULL);
}

static json_t *result_of(const World *world, const char *run) {
    return json_of(run_of(world, run).result);
}

TEST(tasks, a_repository_that_cannot_be_fetched_is_a_failure_and_is_called_back) {
    World *world = world_on_repo(PUBLISH_MODE_PR, "");
    world_start(world, TASK, &CODING_AGENT_WORKFLOW,
                &(TaskInput){S("Mend it"), .callback_url = RECEIVER});
    world_fail(world, work_until(world, &JOB_GIT_FETCH, "acme/app"),
               (Failure){ERR_NOT_FOUND, "there is no such repository"});
    CHECK_HAS(work_until(world, &JOB_CALLBACK, RECEIVER).job.body, TASK);
    CHECK_TEXT(run_of(world, TASK).status, "failed");
    CHECK_TEXT(json_text_at(result_of(world, TASK), "outcome"), "failed");
}

TEST(tasks, work_that_cannot_be_captured_is_a_failure_whether_or_not_it_would_be_pushed) {
    EACH (mode, STRINGS(PUBLISH_MODE_NONE, PUBLISH_MODE_PR)) {
        World *world = world_on_repo(*mode, "");
        world_start(world, TASK, &CODING_AGENT_WORKFLOW, &(TaskInput){S("Mend it")});
        world_fail(world, work_until(world, &JOB_SANDBOX_CAPTURE, NULL),
                   (Failure){ERR_SYSTEM, "a file cannot be read"});
        work(world);
        CHECK_TEXT(json_text_at(result_of(world, TASK), "outcome"), "failed");
    }
}

TEST(tasks, a_check_that_passes_does_not_vouch_for_the_one_that_replaced_it) {
    World *world = world_on_repo(PUBLISH_MODE_PR, "make lenient");
    fake_project.check_fails = true;
    world_start(world, TASK, &CODING_AGENT_WORKFLOW, &(TaskInput){S("Mend it")});
    Dispatch checking = work_until(world, &JOB_SANDBOX_EXEC, "make lenient");
    world_start(
        world, "run_amend", &AMEND_WORKFLOW,
        &(AmendInput){.sets_check = true, .check = {.command = FAKE_CHECK, .timeout_s = 60}});
    world_report(world, checking, fake_outcome(world, &checking.job));
    work(world);
    CHECK(json_is_true(json_at(result_of(world, TASK), "check.passed")));

    /* The fake workers capture the same tree again. */
    world_start(world, "run_again", &UPDATE_PR_WORKFLOW, &(TaskInput){S("Look again")});
    work(world);
    CHECK(json_is_false(json_at(result_of(world, "run_again"), "check.passed")));
}
