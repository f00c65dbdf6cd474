/* Random runs, whose outcomes come late, twice or never, and whose commits sometimes lose. */
#include "common/base/clock.h"
#include "tests/unit/engine/sample_workflow.h"

#define SEEDS 30
#define RUNS 6
#define MOVES 70
#define DRAIN_ROUNDS_MAX 100

static bool same_step(const Envelope *job, const char *run, int64_t step) {
    return text_equal(job->run, run) && job->step == step;
}

static size_t times_ended(const World *world, const Envelope *job) {
    size_t count = 0;
    EACH (ended, world->steps) {
        count += same_step(job, ended->run, ended->step.number);
    }
    return count;
}

/* From the outside: of the writing jobs that were ever sent, all but one have ended. */
static void check_one_writer(const World *world) {
    const Envelope *writer = NULL;
    EACH (sent, world->sent) {
        if (sent->owned && times_ended(world, &sent->job) == 0) {
            CHECK(!writer || same_step(writer, sent->job.run, sent->job.step));
            writer = &sent->job;
        }
    }
}

static void check_no_attempt_sent_twice(const World *world) {
    EACH (sent, world->sent) {
        CHECK_INT(times_ended(world, &sent->job), 1);
        for (const Dispatch *before = world->sent.items; before < sent; before++) {
            if (same_step(&before->job, sent->job.run, sent->job.step) && !sent->cancel) {
                CHECK(!before->cancel && before->job.attempt < sent->job.attempt);
            }
        }
    }
}

static void deliver_some(const World *world, Transition *t, uint64_t *seed) {
    const Failure failures[] = {{0}, {0}, {0}, {0}, FLAKY, FLAKY, {ERR_LOST, "lost", true}};
    for (size_t left = pick(seed, 3); left && world->sent.count; left--) {
        size_t age = pick(seed, min_size(world->sent.count, 6));
        const Dispatch *to = &world->sent.items[world->sent.count - 1 - age];
        Outcome outcome = {.failure = failures[pick(seed, COUNT_OF(failures))]};
        outcome.failure = pick(seed, 25) ? outcome.failure : (Failure){"broken", "for good"};
        transition_outcome(t, &to->job, &outcome);
    }
}

static void lose_a_commit(const World *world, uint64_t *seed) {
    Transition t = {scratch, world->catalog, &world->key, world->now_ms, {world->record.row}};
    CHECK(transition_begin(&t, problem));
    deliver_some(world, &t, seed);
    transition_finish(&t);
}

/* As the sweeper would, reports whatever is still out as lost; then answers the new attempt. */
static void drain(World *world) {
    for (int round = 0; world->record.row.due_ms; round++) {
        CHECK(round < DRAIN_ROUNDS_MAX);
        world->now_ms += MINUTE_MS;
        Transition *t = world_begin(world);
        Outcome outcome = {.failure = {round ? NULL : ERR_LOST, "lost", round == 0}};
        EACH (sent, world->sent) {
            transition_outcome(t, &sent->job, &outcome);
        }
        world_commit(world);
        check_one_writer(world);
    }
}

static void play(uint64_t seed) {
    static const char *const NAMES[RUNS] = {"a", "b", "c", "d", "e", "f"};
    World *world = world_new(&SAMPLE_CATALOG);
    size_t queued = 0;
    for (int move = 0; move < MOVES; move++) {
        if (queued == 0 || (queued < RUNS && pick(&seed, 6) == 0)) {
            SampleInput sample = {(int64_t)pick(&seed, 2), (int64_t)pick(&seed, 3),
                                  (int64_t)pick(&seed, 3), (int64_t)pick(&seed, 2) * 3000,
                                  (int64_t)pick(&seed, 2)};
            sample.more *= sample.reads;
            world_queue(world, NAMES[queued++], pick(&seed, 2) ? &SAMPLE : &LANE_SAMPLE, &sample);
        }
        if (pick(&seed, 25) == 0) {
            world_ask_cancel(world, NAMES[pick(&seed, queued)]);
        }
        if (pick(&seed, 10) == 0) {
            lose_a_commit(world, &seed);
        }
        world->now_ms += (int64_t)pick(&seed, 500);
        deliver_some(world, world_begin(world), &seed);
        world_commit(world);
        check_one_writer(world);
    }
    drain(world);

    CHECK_INT(world->last.open_runs->runs.count + world->record.queued.count, 0);
    size_t finished = 0;
    EACH (event, world->events) {
        finished += text_equal(event->type, "run.finished");
    }
    CHECK_INT(finished, queued);
    check_no_attempt_sent_twice(world);
    check_log(world);
}

TEST(engine_faults, every_run_and_step_ends_once_with_one_writer_and_a_whole_log) {
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        error_set(problem, "seed", false, "none; the seed is %d", (int)seed);
        play(seed);
    }
}
