/* What disorder.c asks of the engine, asked of the real workflows. */
#include "common/base/clock.h"
#include "proto/messages/git_jobs.h"
#include "proto/session/inputs.h"
#include "tests/unit/engine/crew.h"

#define SEEDS 20
#define MOVES_MAX 2000
#define REQUESTS 6

/* One in how many. 0 is never. */
typedef struct {
    size_t dropped;
    size_t repeated;
    size_t failed;
    size_t lost_commit;
} Odds;

typedef struct {
    World *world;
    Odds odds;
    uint64_t seed;
    size_t taken;            /* of the world's `sent` */
    ARRAY(Dispatch) pending; /* with a worker, or on the way back */
    ARRAY(Dispatch) answered;
} Road;

static bool happens(Road *road, size_t one_in) {
    return one_in && pick(&road->seed, one_in) == 0;
}

static Road road_new(Odds odds, uint64_t seed) {
    error_set(problem, "seed", false, "none; the seed is %d", (int)seed);
    World *world = world_new(&CATALOG);
    SessionState state = {
        .publish = PUBLISH_PR, .branch = "agent/mend", .checkouts = {&(Checkout){"acme/app"}, 1}};
    world->record.row.state = wire_encode_in(scratch, &WIRE_SESSION_STATE, &state);
    return (Road){world, odds, seed};
}

static Outcome outcome_for(Road *road, const Dispatch *sent) {
    static const Failure FAILURES[] = {
        {ERR_SYSTEM, "broken"},       {"flaky", "try again", true},
        {ERR_INTERRUPTED, "unknown"}, {ERR_SANDBOX_STOPPED, "stopped"},
        {ERR_WORKER_GONE, "gone"},    {ERR_SANDBOX_LOST, "lost"},
    };
    if (happens(road, road->odds.dropped)) {
        /* Nothing comes, until the sweeper says so. */
        return (Outcome){.failure = {ERR_LOST, "lost", true}, .unstarted = true};
    }
    if (sent->cancel && happens(road, 2)) {
        return (Outcome){.failure = {ERR_CANCELLED, "cancelled"}};
    }
    if (happens(road, road->odds.failed)) {
        return (Outcome){.failure = FAILURES[pick(&road->seed, sent->owned ? 6 : 2)]};
    }
    return crew_outcome(road->world, &sent->job);
}

static void check_one_writer(const OpenRuns *open_runs) {
    size_t writers = 0;
    EACH (run, open_runs->runs) {
        EACH (step, run->steps) {
            writers += step->ticket && step->phase != STEP_HELD;
        }
    }
    CHECK(writers <= 1);
}

/* Whatever it says this time, an attempt that has been answered is over. */
static void repeat_one(Road *road) {
    const Dispatch *old = &road->answered.items[pick(&road->seed, road->answered.count)];
    Outcome outcome = outcome_for(road, old);
    transition_outcome(world_begin(road->world), &old->job, &outcome);
    world_commit(road->world);
    CHECK(!road->world->last.changed);
}

/* Takes up to three outcomes, in any order, into one transition. */
static void move(Road *road) {
    World *world = road->world;
    while (road->taken < world->sent.count) {
        *ARRAY_PUSH(scratch, &road->pending) = world->sent.items[road->taken++];
    }
    world->now_ms += road->pending.count ? 10 : SECOND_MS;
    bool loses = happens(road, road->odds.lost_commit);
    Transition *t = world_begin(world);
    for (size_t left = 1 + pick(&road->seed, 3); left && road->pending.count; left--) {
        Dispatch *sent = &road->pending.items[pick(&road->seed, road->pending.count)];
        Outcome outcome = outcome_for(road, sent);
        transition_outcome(t, &sent->job, &outcome);
        if (!loses) {
            *ARRAY_PUSH(scratch, &road->answered) = *sent;
            ARRAY_REMOVE(&road->pending, sent);
        }
    }
    if (loses) {
        transition_finish(t);
        return;
    }
    world_commit(world);
    check_one_writer(t->open_runs);
    if (road->answered.count && happens(road, road->odds.repeated)) {
        repeat_one(road);
    }
}

static void settle(Road *road) {
    const SessionRecord *record = &road->world->record;
    for (int moves = 0; record->inputs.count || record->row.due_ms; moves++) {
        CHECK(moves < MOVES_MAX);
        move(road);
    }
    CHECK_INT(road->world->last.open_runs->runs.count + record->queued.count, 0);
    check_log(road->world);
}

/* All that a turn did and said, in an order that does not depend on timing. */
static const char *account_of_turn(Odds odds, uint64_t seed) {
    Road road = road_new(odds, seed);
    world_queue(road.world, "run_a", &AGENT_WORKFLOW, &(AgentInput){S("Mend the build")});
    settle(&road);
    Strings lines = {0};
    EACH (ended, road.world->steps) {
        strings_add(scratch, &lines,
                    arena_printf(scratch, "%s %s/%d", ended->step.kind, ended->run,
                                 (int)ended->step.number));
    }
    EACH (event, road.world->events) {
        if (!text_equal(event->type, "step.retrying")) {
            strings_add(scratch, &lines, event->type);
        }
    }
    EACH (stored, road.world->messages) {
        const Message *message = wire_decode(scratch, &WIRE_MESSAGE, stored->body, problem);
        if (!text_equal(message->role, ROLE_SYSTEM)) {
            strings_add(scratch, &lines, message_text(scratch, message, BLOCK_TOOL_RESULT).data);
        }
    }
    strings_sort(lines);
    SCOPED(Buf) account = {0};
    buf_add(&account, run_of(road.world, "run_a").result);
    EACH (line, lines) {
        buf_printf(&account, "\n%s", *line);
    }
    return arena_text(scratch, buf_slice(&account));
}

TEST(upheaval, a_turn_does_the_same_however_its_results_are_reordered_repeated_and_dropped) {
    const char *orderly = account_of_turn((Odds){0}, 0);
    CHECK_HAS(orderly, "https://forge.test/1");
    CHECK_INT(slice_count(slice_of(orderly), S("\nsandbox.tool ")), 4);
    CHECK_INT(slice_count(slice_of(orderly), S("\ngit.push ")), 1);
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        CHECK_TEXT(account_of_turn((Odds){4, 2, 0, 6}, seed), orderly);
    }
}

/* A provider refuses a conversation in which a call is not followed by its result. */
static void check_calls_answered(const World *world) {
    int64_t *open = arena_alloc(scratch, (world->messages.count + 1) * sizeof(int64_t));
    EACH (stored, world->messages) {
        const Message *message = wire_decode(scratch, &WIRE_MESSAGE, stored->body, problem);
        int64_t count = open[stored->parent];
        EACH (block, message->blocks) {
            bool answers = text_equal(block->type, BLOCK_TOOL_RESULT);
            CHECK(answers == (open[stored->parent] > 0));
            count += text_equal(block->type, BLOCK_TOOL_CALL) - answers;
        }
        open[stored->number] = count;
    }
    CHECK_INT(open[session_of(world)->head], 0);
}

static void ask_something(Road *road, const char *run) {
    const struct {
        const Workflow *workflow;
        const void *input;
    } requests[] = {
        {&AGENT_WORKFLOW, &(AgentInput){S("Mend the build")}},
        {&AGENT_WORKFLOW, &(AgentInput){S("And the docs"), .steers = true}},
        {&EXEC_WORKFLOW, &(ExecInput){"make", 60}},
        {&DIFF_WORKFLOW},
        {&HIBERNATE_WORKFLOW},
        {&WAKE_WORKFLOW},
        {&SNAPSHOT_WORKFLOW},
    };
    size_t choice = pick(&road->seed, COUNT_OF(requests));
    world_queue(road->world, run, requests[choice].workflow, requests[choice].input);
}

static size_t times_finished(const World *world, const char *run) {
    size_t count = 0;
    EACH (update, world->runs) {
        count += update->finished_ms && text_equal(update->run.id, run);
    }
    return count;
}

TEST(upheaval, after_any_failures_and_cancels_every_run_has_ended_once_and_the_next_turn_works) {
    static const char *const RUNS[REQUESTS] = {"run_a", "run_b", "run_c",
                                               "run_d", "run_e", "run_f"};
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        Road road = road_new((Odds){8, 6, 12, 10}, seed);
        for (size_t i = 0; i < REQUESTS; i++) {
            ask_something(&road, RUNS[i]);
            for (size_t moves = pick(&road.seed, 20); moves; moves--) {
                move(&road);
            }
            if (happens(&road, 3)) {
                world_ask_cancel(road.world, RUNS[pick(&road.seed, i + 1)]);
            }
        }
        settle(&road);
        for (size_t i = 0; i < REQUESTS; i++) {
            CHECK_INT(times_finished(road.world, RUNS[i]), 1);
        }
        road.odds.failed = 0;
        world_queue(road.world, "run_z", &AGENT_WORKFLOW, &(AgentInput){S("Try again")});
        settle(&road);
        CHECK_TEXT(run_of(road.world, "run_z").failure.message, "");
        CHECK_TEXT(run_of(road.world, "run_z").status, "succeeded");
        check_calls_answered(road.world);
    }
}

TEST(upheaval, a_sandbox_in_an_unknown_state_fails_one_turn_and_not_the_next) {
    Road road = road_new((Odds){0}, 1);
    World *world = road.world;
    SessionState *state = session_decode(scratch, world->record.row.state, problem);
    state->sandbox.state = "melted";
    world->record.row.state = wire_encode_in(scratch, &WIRE_SESSION_STATE, state);
    world->may_break = true;
    world_queue(world, "run_a", &AGENT_WORKFLOW, &(AgentInput){S("Mend the build")});
    world_queue(world, "run_b", &AGENT_WORKFLOW, &(AgentInput){S("Try again")});
    settle(&road);
    CHECK_HAS(run_of(world, "run_a").failure.message, "melted");
    CHECK_TEXT(run_of(world, "run_b").status, "succeeded");
}
