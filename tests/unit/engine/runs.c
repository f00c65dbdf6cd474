#include "common/base/clock.h"
#include "services/scheduler/engine/cache.h"
#include "tests/unit/engine/sample_workflow.h"

TEST(runs, in_one_lane_go_in_order_and_others_beside_them) {
    World *world = world_new(&SAMPLE_CATALOG);
    world_queue(world, "a", &LANE_SAMPLE, &(SampleInput){.reads = 1});
    world_queue(world, "b", &LANE_SAMPLE, &(SampleInput){.reads = 1});
    world_queue(world, "c", &LANE_SAMPLE, &(SampleInput){.reads = 1});
    world_start(world, "free", &SAMPLE, &(SampleInput){.reads = 1});
    CHECK_TEXT(last_jobs(world), "a/1#1 free/1#1");
    world_answer(world, world->sent.items[0], DONE);
    CHECK_TEXT(last_events(world), "heard.step heard.last run.finished run.started");
    CHECK_TEXT(last_jobs(world), "b/1#1");
    CHECK_TEXT(run_of(world, "c").status, "queued");
}

TEST(runs, a_timer_fires_once_and_not_early) {
    World *world = world_new(&SAMPLE_CATALOG);
    world_start(world, "a", &SAMPLE, &(SampleInput){.timer_ms = 5000, .waits_for_ever = true});
    CHECK_INT(world->record.row.due_ms, world->now_ms + 5000);
    world_wait(world, 4999);
    CHECK(!world->last.changed);
    world_wait(world, 1);
    CHECK_TEXT(last_events(world), "heard.timer");
    CHECK_INT(world->record.row.due_ms, 0);
    world_wait(world, HOUR_MS);
    CHECK(!world->last.changed);
}

TEST(runs, a_parent_hears_its_childs_result_and_is_credited_with_its_events) {
    World *world = world_new(&SAMPLE_CATALOG);
    world_start(world, "a", &SAMPLE, &(SampleInput){.children = 1});
    CHECK_TEXT(last_events(world), "run.queued run.started");
    CHECK_TEXT(last_jobs(world), "a-1/1#1");
    CHECK_INT(world->last.runs.count, 2);
    world_answer(world, only_job(world), DONE);
    CHECK_TEXT(last_events(world), "heard.step heard.last heard.child heard.last run.finished");
    CHECK_TEXT(json_text_at(event_of(world, "heard.step"), "run_id"), "a");
    CHECK_JSON(json_at(event_of(world, "heard.child"), "data"), "{'name':'quiet','result':'done'}");
}

TEST(runs, a_failed_run_ends_only_after_its_children_have_stopped) {
    World *world = world_new(&SAMPLE_CATALOG);
    world_start(world, "a", &SAMPLE, &(SampleInput){.children = 2});
    world_fail(world, world->sent.items[0], (Failure){"broken", "for good"});
    CHECK_TEXT(last_jobs(world), "a-2/1#1!");
    CHECK_TEXT(run_of(world, "a").status, "running");
    world_fail(world, only_job(world), STOPPED);
    CHECK_TEXT(run_of(world, "a-2").status, "cancelled");
    CHECK_TEXT(run_of(world, "a").failure.code, "broken");
}

TEST(runs, workflows_that_never_rest_are_stopped) {
    World *world = world_new(&SAMPLE_CATALOG);
    world->may_break = true;
    world_start(world, "a", &ENDLESS, NULL);
    CHECK_HAS(run_of(world, "a").failure.message, "come to rest");
}

TEST(runs, one_whose_stored_input_is_damaged_fails_alone) {
    World *world = world_new(&SAMPLE_CATALOG);
    world_queue(world, "a", &LANE_SAMPLE, &(SampleInput){.reads = 1});
    world->may_break = true;
    world->record.queued.items[0].input = S("\xc1");
    world_start(world, "b", &LANE_SAMPLE, &(SampleInput){.reads = 1});
    CHECK_TEXT(run_of(world, "a").failure.code, ERR_INTERNAL);
    CHECK_TEXT(last_jobs(world), "b/1#1");
}

TEST(runs, a_cached_queue_serves_until_one_of_its_runs_is_to_start) {
    World *world = world_new(&SAMPLE_CATALOG);
    world_start(world, "a", &LANE_SAMPLE, &(SampleInput){.reads = 1});
    Dispatch read = only_job(world);
    world_start(world, "b", &LANE_SAMPLE, &(SampleInput){.reads = 1});
    Lru cache = {0};
    record_cache_put(&cache, &world->record);
    CHECK(record_cache_take(&cache, world->record.row.id, scratch, &world->record));
    lru_free(&cache);
    Transition *t = world_begin(world);
    transition_finish(t);
    CHECK(!t->needs_inputs);
    t = world_begin(world);
    transition_outcome(t, &read.job, &(Outcome){0});
    transition_finish(t);
    CHECK(t->needs_inputs);
}

TEST(runs, what_only_a_newer_release_knows_is_left_alone) {
    Workflow newer = SAMPLE;
    newer.version++;
    World *world = world_new(&(Catalog){(const Workflow *[]){&newer, NULL}, SAMPLE_CATALOG.jobs});
    world_start(world, "a", &newer, &(SampleInput){.reads = 1});
    Catalog older[] = {
        SAMPLE_CATALOG,
        {(const Workflow *[]){NULL}, SAMPLE_CATALOG.jobs},
        {world->catalog->workflows, (const JobType *[]){NULL}},
    };
    for (size_t i = 0; i < COUNT_OF(older); i++) {
        Transition t = {scratch, &older[i], &world->key, world->now_ms, world->record};
        CHECK_FAILS(transition_begin(&t, problem), ERR_INVALID, "needs a newer scheduler");
    }
}

TEST(runs, a_newer_release_finishes_an_older_ones_run) {
    World *world = world_new(&SAMPLE_CATALOG);
    world_start(world, "a", &SAMPLE, &(SampleInput){.reads = 1});
    Workflow newer = SAMPLE;
    newer.version++;
    world->catalog = &(Catalog){(const Workflow *[]){&newer, NULL}, SAMPLE_CATALOG.jobs};
    world_answer(world, only_job(world), DONE);
    CHECK_TEXT(run_of(world, "a").status, "succeeded");
}

TEST(cancel, of_a_queued_run_ends_it_unstarted) {
    World *world = world_new(&SAMPLE_CATALOG);
    world_start(world, "a", &LANE_SAMPLE, &(SampleInput){.reads = 1});
    world_start(world, "b", &LANE_SAMPLE, &(SampleInput){.reads = 1});
    world_cancel(world, "b");
    CHECK_TEXT(last_events(world), "run.finished");
    CHECK_TEXT(run_of(world, "b").status, "cancelled");
    world_answer(world, world->sent.items[0], DONE);
    CHECK_INT(world->sent.count, 1);
}

TEST(cancel, of_a_running_run_stops_its_steps_children_and_timers) {
    World *world = world_new(&SAMPLE_CATALOG);
    world_start(world, "a", &SAMPLE, &(SampleInput){.reads = 1, .children = 1, .timer_ms = 10});
    world_cancel(world, "a");
    CHECK_TEXT(last_events(world), "run.cancelling");
    CHECK_TEXT(last_jobs(world), "a/1#1! a-2/1#1!");
    world_cancel(world, "a");
    CHECK_TEXT(last_events(world), "");
    world_wait(world, 10);
    CHECK(!world->last.changed);
    world_fail(world, world->sent.items[0], STOPPED);
    world_fail(world, world->sent.items[1], FLAKY);
    CHECK_TEXT(run_of(world, "a").status, "cancelled");
}

TEST(cancel, lets_a_late_result_be_heard_but_starts_nothing_new) {
    World *world = world_new(&SAMPLE_CATALOG);
    world_start(world, "a", &SAMPLE, &(SampleInput){.reads = 1, .more = 1});
    world_cancel(world, "a");
    world_answer(world, only_job(world), DONE);
    CHECK_JSON(json_at(event_of(world, "heard.step"), "data"), "{'answer':42}");
    CHECK_TEXT(last_jobs(world), "");
    CHECK_TEXT(run_of(world, "a").status, "cancelled");
}

TEST(cancel, during_a_backoff_takes_effect_at_once) {
    World *world = world_new(&SAMPLE_CATALOG);
    world_start(world, "a", &SAMPLE, &(SampleInput){.reads = 1});
    world_fail(world, only_job(world), FLAKY);
    world_cancel(world, "a");
    CHECK_TEXT(run_of(world, "a").status, "cancelled");
    CHECK_TEXT(last_jobs(world), "");
}

TEST(cancel, of_an_ended_run_leaves_its_outcome) {
    World *world = world_new(&SAMPLE_CATALOG);
    world_start(world, "a", &SAMPLE, &(SampleInput){0});
    world_cancel(world, "a");
    CHECK_TEXT(last_events(world), "");
    CHECK_TEXT(run_of(world, "a").status, "succeeded");
}
