#include "common/base/clock.h"
#include "tests/unit/engine/sample_workflow.h"

static World *started(SampleInput sample) {
    World *world = world_new(&SAMPLE_CATALOG);
    world_start(world, "a", &SAMPLE, &sample);
    return world;
}

static int64_t announced_delay_ms(const World *world) {
    return json_int_at(event_of(world, "step.retrying"), "data.delay_ms");
}

TEST(steps, one_transition_holds_the_result_its_events_and_the_next_step) {
    World *world = started((SampleInput){.reads = 1, .more = 1});
    CHECK_TEXT(last_events(world), "run.queued run.started");
    CHECK_TEXT(only_job(world).stream, "jobs");

    world_answer(world, only_job(world), DONE);
    CHECK_INT(world->last.steps.count, 1);
    CHECK_TEXT(last_events(world), "heard.step");
    CHECK_JSON(json_at(event_of(world, "heard.step"), "data"), "{'answer':42}");
    CHECK_TEXT(last_jobs(world), "a/2#1");

    world_answer(world, only_job(world), DONE);
    CHECK_TEXT(last_events(world), "heard.step heard.last run.finished");
    CHECK_TEXT(run_of(world, "a").status, "succeeded");
    CHECK_TEXT(run_of(world, "a").result, "\"done\"");
    CHECK_INT(world->record.row.due_ms, 0);
    check_log(world);
}

TEST(steps, results_that_arrive_together_share_a_transition) {
    World *world = started((SampleInput){.reads = 3});
    Transition *t = world_begin(world);
    EACH (sent, world->sent) {
        transition_outcome(t, &sent->job, &(Outcome){0});
        transition_outcome(t, &sent->job, &(Outcome){0});
    }
    world_commit(world);
    CHECK_TEXT(last_events(world), "heard.step heard.step heard.step heard.last run.finished");
}

TEST(steps, repeated_stale_and_unknown_outcomes_change_nothing) {
    World *world = started((SampleInput){.reads = 1, .more = 1});
    Dispatch first = only_job(world);
    world_fail(world, first, (Failure){ERR_LOST, "lost", .transient = true});
    Dispatch second = only_job(world);
    world_answer(world, first, DONE);
    CHECK(!world->last.changed);

    world_answer(world, second, DONE);
    CHECK(world->last.changed);
    Envelope refused[] = {
        second.job,
        {"chore", SESSION_ID, "a", .step = 2, .attempt = 2},
        {"chore", SESSION_ID, "a", .step = 9, .attempt = 1},
        {"chore", SESSION_ID, "nobody", .step = 2, .attempt = 1},
    };
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        world_answer(world, (Dispatch){refused[i]}, DONE);
        CHECK(!world->last.changed);
    }
}

TEST(steps, the_stored_row_does_not_grow_with_the_number_of_steps) {
    World *world = started((SampleInput){.reads = 1, .more = 120});
    size_t first_bytes = world->record.row.open_runs.len;
    for (int i = 0; i < 100; i++) {
        world_answer(world, only_job(world), DONE);
        CHECK_INT(world->record.row.open_runs.len, first_bytes);
    }
}

TEST(steps, retries_back_off_and_end_at_the_limit) {
    static const int64_t LONGEST_MS[SAMPLE_MAX_STARTS - 1] = {500,  1000,  2000, 4000,
                                                              8000, 16000, 32000};
    World *world = started((SampleInput){.reads = 1});
    for (size_t i = 0; i < COUNT_OF(LONGEST_MS); i++) {
        world_fail(world, only_job(world), FLAKY);
        int64_t delay_ms = announced_delay_ms(world);
        CHECK(delay_ms <= LONGEST_MS[i] && delay_ms >= LONGEST_MS[i] * 3 / 4);
        CHECK_INT(world->last.next_wake_ms, world->now_ms + delay_ms);
        world_wait(world, delay_ms - 1);
        CHECK_TEXT(last_jobs(world), "");
        world_wait(world, 1);
        CHECK_INT(only_job(world).job.attempt, i + 2);
    }
    world_fail(world, only_job(world), FLAKY);
    CHECK_TEXT(run_of(world, "a").status, "failed");
    CHECK_TEXT(run_of(world, "a").failure.message, "try again (gave up after 8 attempts)");
}

TEST(steps, only_started_attempts_count) {
    World *world = started((SampleInput){.reads = 1});
    Outcome lost = {.failure = {ERR_LOST, "lost", .transient = true}, .unstarted = true};
    for (int i = 0; i < 3 * SAMPLE_MAX_STARTS; i++) {
        world_report(world, only_job(world), lost);
    }
    lost.unstarted = false;
    for (int i = 0; i < SAMPLE_MAX_STARTS; i++) {
        CHECK_TEXT(run_of(world, "a").status, "running");
        world_report(world, only_job(world), lost);
    }
    CHECK_TEXT(run_of(world, "a").status, "failed");
}

TEST(steps, a_lasting_failure_is_not_retried) {
    World *world = started((SampleInput){.reads = 1});
    world_fail(world, only_job(world), (Failure){"broken", "for good"});
    CHECK_JSON(json_at(event_of(world, "run.finished"), "data"),
               "{'status':'failed','result':null,'error':{'code':'broken','message':'for good'}}");
}

TEST(steps, a_result_that_cannot_be_read_fails_the_step) {
    World *world = started((SampleInput){.reads = 1});
    world_report(world, only_job(world), (Outcome){S("\xc1")});
    CHECK_TEXT(run_of(world, "a").failure.code, ERR_INVALID);
}

TEST(lease, writers_go_one_at_a_time_in_order_while_readers_go_on) {
    World *world = started((SampleInput){.writes = 2});
    Dispatch writer = only_job(world);
    CHECK_TEXT(writer.stream, "jobs:owner");
    world_start(world, "b", &SAMPLE, &(SampleInput){.reads = 1, .writes = 1});
    CHECK_TEXT(last_jobs(world), "b/1#1");
    world_answer(world, writer, DONE);
    CHECK_TEXT(last_jobs(world), "a/2#1");
    world_answer(world, only_job(world), DONE);
    CHECK_TEXT(last_jobs(world), "b/2#1");
}

TEST(lease, is_held_through_a_retry) {
    World *world = started((SampleInput){.writes = 2});
    world_fail(world, only_job(world), FLAKY);
    CHECK_TEXT(last_jobs(world), "");
    world_wait(world, MINUTE_MS);
    CHECK_TEXT(last_jobs(world), "a/1#2");
}

TEST(lease, is_held_until_a_cancel_is_confirmed) {
    World *world = started((SampleInput){.writes = 2});
    world_start(world, "b", &SAMPLE, &(SampleInput){.writes = 1});
    world_cancel(world, "a");
    CHECK_TEXT(last_jobs(world), "a/1#1!");

    world_fail(world, only_job(world), (Failure){ERR_LOST, "its worker died", .transient = true});
    CHECK_TEXT(last_jobs(world), "a/1#2!");
    CHECK_TEXT(run_of(world, "a").status, "running");

    world_fail(world, only_job(world), STOPPED);
    CHECK_TEXT(run_of(world, "a").status, "cancelled");
    CHECK_TEXT(last_jobs(world), "b/1#1");
}

TEST(lease, a_writer_between_attempts_still_needs_its_stop_confirmed) {
    World *world = started((SampleInput){.writes = 1});
    world_fail(world, only_job(world), FLAKY);
    world_cancel(world, "a");
    CHECK_TEXT(last_jobs(world), "a/1#2!");
    CHECK_TEXT(run_of(world, "a").status, "running");
}
