/* Waiting for an outage to pass: first the engine alone, and then with the real workflows. */
#include "common/base/clock.h"
#include "proto/messages/forge_jobs.h"
#include "proto/messages/git_jobs.h"
#include "proto/messages/tasks.h"
#include "proto/session/inputs.h"
#include "tests/unit/engine/fake_workers.h"
#include "tests/unit/engine/sample_workflow.h"

#define SILENT ((Failure){"unreachable", "refused", .transient = true, .unknown_peer = true})

static size_t count_events(const World *world, const char *type) {
    size_t count = 0;
    EACH (event, world->events) {
        count += text_equal(event->type, type);
    }
    return count;
}

static World *started(SampleInput sample) {
    World *world = world_new(&SAMPLE_CATALOG);
    world_start(world, "a", &SAMPLE, &sample);
    return world;
}

/* Returns the time until the next try, which has then been sent. */
static int64_t await_try(World *world) {
    int64_t delay_ms = world->last.next_wake_ms - world->now_ms;
    world_wait(world, delay_ms);
    return delay_ms;
}

/* Fails `job` and its later tries for that long. Returns the try after those. */
static Dispatch stay_down(World *world, Dispatch job, int64_t ms) {
    for (int64_t end_ms = world->now_ms + ms; world->now_ms < end_ms; job = only_job(world)) {
        world_fail(world, job, OUTAGE);
        await_try(world);
    }
    return job;
}

TEST(outages, are_waited_out_for_an_hour_with_one_event_and_then_the_job_is_dead) {
    World *world = started((SampleInput){.reads = 1, .timer_ms = MINUTE_MS});
    int64_t began_ms = world->now_ms;
    int64_t last_delay_ms = 0;
    size_t repeats = 0;
    for (world_fail(world, only_job(world), OUTAGE); !run_of(world, "a").finished_ms;
         world_fail(world, only_job(world), OUTAGE)) {
        CHECK_TEXT(last_jobs(world), "");
        int64_t delay_ms = await_try(world);
        CHECK(delay_ms > 0 && delay_ms <= MINUTE_MS);
        repeats += delay_ms == last_delay_ms;
        last_delay_ms = delay_ms;
    }
    CHECK(repeats < 3 && world->sent.count < 100);
    CHECK(world->now_ms >= began_ms + HOUR_MS && world->now_ms <= began_ms + HOUR_MS + MINUTE_MS);
    CHECK_INT(count_events(world, "step.retrying"), 1);
    CHECK_INT(json_int_at(event_of(world, "step.retrying"), "data.patience_ms"), HOUR_MS);
    CHECK_INT(count_events(world, "heard.timer"), 0);
    CHECK_TEXT(run_of(world, "a").failure.message, "it is down (gave up after waiting for 60 min)");
    CHECK_INT(world->last.dead_jobs.count, 1);

    Slice dead_letter =
        wire_encode_in(scratch, &WIRE_DEAD_LETTER, world->last.dead_jobs.items[0].dead_letter);
    *ARRAY_PUSH(scratch, &world->record.inputs) =
        (InputRow){0, INPUT_ROW_REQUEUE, "a", "operator", dead_letter};
    world_wait(world, 0);
    world_fail(world, only_job(world), OUTAGE);
    CHECK(await_try(world) <= 500);
    stay_down(world, only_job(world), 59 * MINUTE_MS);
}

TEST(outages, slow_tries_count_toward_the_hour_and_not_toward_a_deadline) {
    World *world = started((SampleInput){.reads = 1, .timer_ms = 15 * MINUTE_MS});
    int tries = 0;
    for (; !run_of(world, "a").finished_ms; tries++) {
        Dispatch job = only_job(world);
        world_wait(world, 10 * MINUTE_MS * (tries > 0));
        world_fail(world, job, OUTAGE);
        if (!run_of(world, "a").finished_ms) {
            await_try(world);
        }
    }
    CHECK_INT(tries, 7);
    CHECK_INT(count_events(world, "heard.timer"), 0);
}

TEST(outages, a_named_wait_is_obeyed_up_to_a_day_and_leaves_the_hour_whole) {
    World *world = started((SampleInput){.reads = 1});
    world_fail(world, only_job(world), (Failure){"busy", "later", true, 20 * HOUR_MS});
    CHECK_INT(await_try(world), 20 * HOUR_MS);
    Dispatch job = stay_down(world, only_job(world), 55 * MINUTE_MS);
    world_fail(world, job, (Failure){"busy", "much later", true, 20 * HOUR_MS});
    CHECK_TEXT(run_of(world, "a").failure.message, "much later (it asks for a wait of 1200 min)");
}

TEST(outages, a_peer_that_keeps_naming_an_instant_is_not_hammered) {
    World *world = started((SampleInput){.reads = 1});
    for (int i = 0; i < 20; i++) {
        world_fail(world, only_job(world), (Failure){"busy", "soon", true, 1});
        CHECK_INT(await_try(world) == 1, i < 3);
    }
}

TEST(outages, attempts_that_break_are_each_announced_and_stay_few) {
    World *world = started((SampleInput){.reads = 1});
    for (int i = 1; i < SAMPLE_MAX_STARTS; i++) {
        world_fail(world, stay_down(world, only_job(world), MINUTE_MS), FLAKY);
        CHECK_TEXT(last_events(world), "step.retrying");
        await_try(world);
    }
    world_fail(world, only_job(world), FLAKY);
    CHECK_TEXT(run_of(world, "a").failure.message, "try again (gave up after 8 attempts)");
}

TEST(outages, a_server_that_has_never_answered_is_given_up_within_seconds) {
    World *world = started((SampleInput){.reads = 1});
    int64_t waited_ms = 0;
    for (int i = 0; i < 2; i++) {
        world_fail(world, only_job(world), SILENT);
        waited_ms += await_try(world);
    }
    world_fail(world, only_job(world), SILENT);
    CHECK_TEXT(run_of(world, "a").status, "failed");
    CHECK(waited_ms <= 1500);
}

TEST(outages, a_wait_outlasts_a_worker_that_forgets_the_server) {
    World *world = started((SampleInput){.reads = 1});
    stay_down(world, only_job(world), 1);
    for (int i = 0; i < 20; i++) {
        world_fail(world, only_job(world), SILENT);
        await_try(world);
    }
    CHECK_TEXT(run_of(world, "a").status, "running");
}

TEST(outages, cancelling_ends_a_wait_at_once) {
    World *world = started((SampleInput){.reads = 1});
    world_fail(world, stay_down(world, only_job(world), 10 * MINUTE_MS), OUTAGE);
    world_cancel(world, "a");
    CHECK_TEXT(run_of(world, "a").status, "cancelled");
    CHECK_TEXT(last_jobs(world), "");
}

/* A world with the real workflows, whose jobs are answered in the order of their sending. */
typedef struct {
    World *world;
    size_t taken;
} Shift;

static Shift turn_begun(const Workflow *workflow, const void *input) {
    World *world = world_new(&CATALOG);
    world->shows_scans = true;
    SessionState state = {.publish = PUBLISH_MODE_PR,
                          .branch = "agent/mend",
                          .checkouts = {&(Checkout){"acme/app"}, 1}};
    world->record.row.state = wire_encode_in(scratch, &WIRE_SESSION_STATE, &state);
    world_start(world, "run_a", workflow, input);
    return (Shift){world};
}

/* Answers every job until one of this type is next, and returns that. NULL answers them all. */
static Dispatch work_until(Shift *shift, const JobType *type) {
    World *world = shift->world;
    while (shift->taken < world->sent.count) {
        Dispatch job = world->sent.items[shift->taken++];
        if (type && text_equal(job.job.kind, type->kind)) {
            return job;
        }
        world_report(world, job, fake_outcome(world, &job.job));
    }
    CHECK(!type);
    return (Dispatch){0};
}

/* Leaves the job between two tries, after that long. */
static void fail_for(Shift *shift, const JobType *type, int64_t ms) {
    World *world = shift->world;
    world_fail(world, stay_down(world, work_until(shift, type), ms), OUTAGE);
    shift->taken = world->sent.count;
}

/* As the placer would. */
static void fall_asleep(Shift *shift) {
    World *world = shift->world;
    CHECK(!world->last.reservation.busy);
    world_start(world, "run_sleep", &SLEEP_WORKFLOW,
                &(SleepInput){"idle", true, world->last.reservation.used_ms});
    work_until(shift, NULL);
    CHECK_TEXT(session_of(world)->sandbox.state, SANDBOX_HIBERNATED);
    CHECK(!world->last.reservation.held);
}

static void expect_pull_request(Shift *shift) {
    await_try(shift->world);
    work_until(shift, NULL);
    CHECK_TEXT(run_of(shift->world, "run_a").status, "succeeded");
    CHECK_INT(count_events(shift->world, "pull_request.opened"), 1);
    CHECK_INT(count_events(shift->world, "step.retrying"), 1);
}

TEST(outages, a_task_outlasts_its_deadline_and_wakes_its_sandbox_when_the_model_is_back) {
    Shift shift = turn_begun(&CODING_AGENT_WORKFLOW, &(TaskInput){S("Mend it")});
    fail_for(&shift, &JOB_MODEL_CALL, 58 * MINUTE_MS);
    fall_asleep(&shift);
    await_try(shift.world);
    Dispatch call = work_until(&shift, &JOB_MODEL_CALL);
    world_report(shift.world, call, fake_outcome(shift.world, &call.job));
    awaited(shift.world, &JOB_SANDBOX_PLACE);
    work_until(&shift, NULL);
    CHECK_TEXT(run_of(shift.world, "run_a").status, "succeeded");
    size_t told = 0;
    EACH (message, shift.world->messages) {
        told += slice_contains(message->body, S("The sandbox slept"));
    }
    CHECK_INT(told, 1);
}

TEST(outages, a_brief_one_keeps_the_sandbox) {
    Shift shift = turn_begun(&AGENT_WORKFLOW, &(AgentInput){S("Mend it")});
    fail_for(&shift, &JOB_MODEL_CALL, 5 * SECOND_MS);
    CHECK(shift.world->last.reservation.busy);
}

TEST(outages, a_pull_request_is_opened_when_the_forge_is_back) {
    const JobType *jobs[] = {&JOB_GIT_PUSH, &JOB_PULL_REQUEST};
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        Shift shift = turn_begun(&AGENT_WORKFLOW, &(AgentInput){S("Mend it")});
        fail_for(&shift, jobs[i], 58 * MINUTE_MS);
        fall_asleep(&shift);
        expect_pull_request(&shift);
        CHECK_INT(json_int_at(event_of(shift.world, "snapshot.created"), "data.turn"), 1);
    }
}

TEST(outages, a_first_fetch_holds_no_room_while_it_waits) {
    Shift shift = turn_begun(&AGENT_WORKFLOW, &(AgentInput){S("Mend it")});
    fail_for(&shift, &JOB_GIT_FETCH, 2 * MINUTE_MS);
    CHECK(!shift.world->last.reservation.held);
    expect_pull_request(&shift);
}

TEST(outages, a_start_that_waits_is_tried_on_another_driver_once) {
    Shift shift = turn_begun(&AGENT_WORKFLOW, &(AgentInput){S("Mend it")});
    World *world = shift.world;
    world_fail(world, work_until(&shift, &JOB_SANDBOX_START), (Failure){"full", "", true, HOUR_MS});
    awaited(world, &JOB_SANDBOX_PLACE);
    CHECK_TEXT(world->last.reservation.avoided_driver, "driver");
    fail_for(&shift, &JOB_SANDBOX_START, 58 * MINUTE_MS);
    await_try(world);
    work_until(&shift, NULL);
    CHECK_TEXT(run_of(world, "run_a").status, "succeeded");
}

TEST(outages, a_message_that_switches_model_ends_the_wait) {
    Shift shift = turn_begun(&AGENT_WORKFLOW, &(AgentInput){S("Mend it")});
    fail_for(&shift, &JOB_MODEL_CALL, 10 * MINUTE_MS);
    world_start(shift.world, "run_b", &AGENT_WORKFLOW, &(AgentInput){S("Well?"), .steers = true});
    CHECK_TEXT(last_jobs(shift.world), "");
    world_start(shift.world, "run_c", &AGENT_WORKFLOW,
                &(AgentInput){S("Try this"), .model = "other/model", .steers = true});
    const ModelRequest *request = awaited_request(shift.world, &JOB_MODEL_CALL);
    CHECK_TEXT(request->model, "other/model");
    work_until(&shift, NULL);
    CHECK_TEXT(run_of(shift.world, "run_a").status, "succeeded");
}

TEST(outages, changing_the_sessions_model_ends_the_wait) {
    Shift shift = turn_begun(&AGENT_WORKFLOW, &(AgentInput){S("Mend it")});
    fail_for(&shift, &JOB_MODEL_CALL, 10 * MINUTE_MS);
    world_start(shift.world, "run_b", &AMEND_WORKFLOW, &(AmendInput){.model = "other/model"});
    const ModelRequest *request = awaited_request(shift.world, &JOB_MODEL_CALL);
    CHECK_TEXT(request->model, "other/model");
    work_until(&shift, NULL);
    CHECK_TEXT(run_of(shift.world, "run_a").status, "succeeded");
}

TEST(outages, a_commit_message_is_not_waited_for) {
    Shift shift = turn_begun(&AGENT_WORKFLOW, &(AgentInput){S("Mend it")});
    Dispatch capture = work_until(&shift, &JOB_SANDBOX_CAPTURE);
    world_report(shift.world, capture, fake_outcome(shift.world, &capture.job));
    world_fail(shift.world, work_until(&shift, &JOB_MODEL_CALL),
               (Failure){"busy", "later", true, MINUTE_MS});
    work_until(&shift, NULL);
    CHECK_TEXT(run_of(shift.world, "run_a").status, "succeeded");
}

static Shift turn_ended_unsaved(void) {
    Shift shift = turn_begun(&AGENT_WORKFLOW, &(AgentInput){S("Mend it")});
    fail_for(&shift, &JOB_SANDBOX_SAVE, SECOND_MS);
    CHECK_TEXT(run_of(shift.world, "run_a").status, "succeeded");
    world_fail(shift.world, stay_down(shift.world, only_job(shift.world), 30 * MINUTE_MS), OUTAGE);
    shift.taken = shift.world->sent.count;
    return shift;
}

TEST(outages, a_turn_ends_without_its_checkpoint_which_is_taken_later) {
    Shift shift = turn_ended_unsaved();
    await_try(shift.world);
    work_until(&shift, NULL);
    CHECK_INT(json_int_at(event_of(shift.world, "snapshot.created"), "data.turn"), 1);
    CHECK_INT(count_events(shift.world, "snapshot.failed"), 0);
}

TEST(outages, a_checkpoint_that_waits_does_not_hold_up_the_next_turn) {
    Shift shift = turn_ended_unsaved();
    world_start(shift.world, "run_b", &AGENT_WORKFLOW, &(AgentInput){S("More")});
    work_until(&shift, NULL);
    CHECK_TEXT(run_of(shift.world, "run_b").status, "succeeded");
    CHECK_INT(count_events(shift.world, "snapshot.failed"), 1);
}
