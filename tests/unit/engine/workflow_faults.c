/* What engine_faults.c asks of the engine, asked of the real workflows. */
#include "common/base/clock.h"
#include "proto/messages/git_jobs.h"
#include "proto/messages/tasks.h"
#include "tests/unit/engine/fake_workers.h"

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
    bool forgets_stages; /* Runs are stored as the first release stored them. */
} Simulation;

static bool happens(Simulation *sim, size_t one_in) {
    return one_in && pick(&sim->seed, one_in) == 0;
}

static Simulation simulation_new(Odds odds, uint64_t seed) {
    error_set(problem, "seed", false, "none; the seed is %d", (int)seed);
    World *world = world_new(&CATALOG);
    SessionState state = {.publish = PUBLISH_MODE_PR,
                          .branch = "agent/mend",
                          .checkouts = {&(Checkout){"acme/app"}, 1}};
    world->record.row.state = wire_encode_in(scratch, &WIRE_SESSION_STATE, &state);
    return (Simulation){world, odds, seed};
}

static Outcome outcome_for(Simulation *sim, const Dispatch *sent) {
    static const Failure FAILURES[] = {
        {ERR_SYSTEM, "broken"},       {"flaky", "try again", true},
        {ERR_BRANCH_MOVED, "moved"},  {ERR_BASE_NOT_FOUND, "deleted"},
        {ERR_INTERRUPTED, "unknown"}, {ERR_SANDBOX_STOPPED, "stopped"},
        {ERR_WORKER_GONE, "gone"},    {ERR_SANDBOX_LOST, "lost"},
    };
    if (happens(sim, sim->odds.dropped)) {
        /* Nothing comes, until the sweeper says so. */
        return (Outcome){.failure = {ERR_LOST, "lost", true}, .unstarted = true};
    }
    if (sent->cancel && happens(sim, 2)) {
        return (Outcome){.failure = {ERR_CANCELLED, "cancelled"}};
    }
    if (happens(sim, sim->odds.failed)) {
        size_t kind = pick(&sim->seed, sent->owned ? 6 : 4);
        return (Outcome){.failure = FAILURES[sent->owned && kind >= 2 ? kind + 2 : kind]};
    }
    return fake_outcome(sim->world, &sent->job);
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
static void repeat_one(Simulation *sim) {
    const Dispatch *old = &sim->answered.items[pick(&sim->seed, sim->answered.count)];
    Outcome outcome = outcome_for(sim, old);
    transition_outcome(world_begin(sim->world), &old->job, &outcome);
    world_commit(sim->world);
    CHECK(!sim->world->last.changed);
}

static OpenRuns *open_runs_of(const World *world) {
    return wire_decode(scratch, &WIRE_OPEN_RUNS, world->record.row.open_runs, problem);
}

static void forget_stages(World *world) {
    OpenRuns *open = open_runs_of(world);
    EACH (run, open->runs) {
        const WireType *type = catalog_workflow(&CATALOG, run->workflow)->state;
        char *state = wire_decode(scratch, type, run->state, problem);
        /* A sync starts over instead, and the first release had no stage that waits for one. */
        bool is_sync = type == SYNC_WORKFLOW.state;
        for (size_t i = 0; i < type->field_count && !is_sync; i++) {
            const char **stage = (const char **)(state + type->fields[i].offset);
            if (text_equal(type->fields[i].name, "stage") && type->fields[i].kind == WIRE_TEXT &&
                !strings_have(STRINGS("catch_up", "move_branches"), *stage)) {
                *stage = "";
            }
        }
        run->state = wire_encode_in(scratch, type, state);
    }
    world->record.row.open_runs = wire_encode_in(scratch, &WIRE_OPEN_RUNS, open);
}

static void approve_a_push(World *world) {
    OpenRuns *open = open_runs_of(world);
    EACH (run, open->runs) {
        EACH (question, run->questions) {
            world_say(world, (Answer){question->id, true, .by = "usr_test"});
        }
    }
}

/* Takes up to three outcomes, in any order, into one transition. */
static void move(Simulation *sim) {
    World *world = sim->world;
    approve_a_push(world);
    if (sim->forgets_stages) {
        forget_stages(world);
    }
    while (sim->taken < world->sent.count) {
        *ARRAY_PUSH(scratch, &sim->pending) = world->sent.items[sim->taken++];
    }
    world->now_ms += sim->pending.count ? 10 : SECOND_MS;
    bool loses = happens(sim, sim->odds.lost_commit);
    Transition *t = world_begin(world);
    for (size_t left = 1 + pick(&sim->seed, 3); left && sim->pending.count; left--) {
        Dispatch *sent = &sim->pending.items[pick(&sim->seed, sim->pending.count)];
        Outcome outcome = outcome_for(sim, sent);
        transition_outcome(t, &sent->job, &outcome);
        if (!loses) {
            *ARRAY_PUSH(scratch, &sim->answered) = *sent;
            ARRAY_REMOVE(&sim->pending, sent);
        }
    }
    if (loses) {
        transition_finish(t);
        return;
    }
    world_commit(world);
    check_one_writer(t->open_runs);
    if (sim->answered.count && happens(sim, sim->odds.repeated)) {
        repeat_one(sim);
    }
}

static void settle(Simulation *sim) {
    const SessionRecord *record = &sim->world->record;
    for (int moves = 0; record->inputs.count || open_runs_of(sim->world)->runs.count; moves++) {
        CHECK(moves < MOVES_MAX);
        move(sim);
    }
    CHECK_INT(sim->world->last.open_runs->runs.count + record->queued.count, 0);
    check_log(sim->world);
}

/* All that a turn did and said, in an order that does not depend on timing. */
static const char *account_of_turn(Odds odds, uint64_t seed) {
    Simulation sim = simulation_new(odds, seed);
    world_queue(sim.world, "run_a", &AGENT_WORKFLOW, &(AgentInput){S("Mend the build")});
    settle(&sim);
    Strings lines = {0};
    EACH (ended, sim.world->steps) {
        strings_add(scratch, &lines,
                    arena_printf(scratch, "%s %s/%d", ended->step.kind, ended->run,
                                 (int)ended->step.number));
    }
    EACH (event, sim.world->events) {
        if (!text_equal(event->type, "step.retrying")) {
            strings_add(scratch, &lines, event->type);
        }
    }
    EACH (stored, sim.world->messages) {
        const Message *message = wire_decode(scratch, &WIRE_MESSAGE, stored->body, problem);
        if (!text_equal(message->role, ROLE_SYSTEM)) {
            strings_add(scratch, &lines, message_text(scratch, message, BLOCK_TOOL_RESULT).data);
        }
    }
    strings_sort(lines);
    SCOPED(Buf) account = {0};
    buf_add(&account, run_of(sim.world, "run_a").result);
    EACH (line, lines) {
        buf_printf(&account, "\n%s", *line);
    }
    return arena_text(scratch, buf_slice(&account));
}

TEST(workflow_faults, a_turn_does_the_same_however_its_results_are_reordered_repeated_and_dropped) {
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

static void ask_something(Simulation *sim, const char *run) {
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
    size_t choice = pick(&sim->seed, COUNT_OF(requests));
    world_queue(sim->world, run, requests[choice].workflow, requests[choice].input);
}

static size_t times_finished(const World *world, const char *run) {
    size_t count = 0;
    EACH (update, world->runs) {
        count += update->finished_ms && text_equal(update->run.id, run);
    }
    return count;
}

TEST(workflow_faults,
     after_any_failures_and_cancels_every_run_has_ended_once_and_the_next_turn_works) {
    static const char *const RUNS[REQUESTS] = {"run_a", "run_b", "run_c",
                                               "run_d", "run_e", "run_f"};
    static const char *const RECALLED_TOPICS[] = {NULL, "environment", "instructions in ."};
    for (uint64_t seed = 1; seed <= 3ULL * SEEDS; seed++) {
        Simulation sim = simulation_new((Odds){8, 6, 12, 10}, seed);
        fake_project.recalled_topic = RECALLED_TOPICS[seed % COUNT_OF(RECALLED_TOPICS)];
        for (size_t i = 0; i < REQUESTS; i++) {
            ask_something(&sim, RUNS[i]);
            for (size_t moves = pick(&sim.seed, 20); moves; moves--) {
                move(&sim);
            }
            if (happens(&sim, 3)) {
                world_ask_cancel(sim.world, RUNS[pick(&sim.seed, i + 1)]);
            }
        }
        settle(&sim);
        for (size_t i = 0; i < REQUESTS; i++) {
            CHECK_INT(times_finished(sim.world, RUNS[i]), 1);
        }
        sim.odds.failed = 0;
        world_queue(sim.world, "run_z", &AGENT_WORKFLOW, &(AgentInput){S("Try again")});
        settle(&sim);
        CHECK_TEXT(run_of(sim.world, "run_z").failure.message, "");
        CHECK_TEXT(run_of(sim.world, "run_z").status, "succeeded");
        check_calls_answered(sim.world);
    }
}

TEST(workflow_faults, a_sandbox_in_an_unknown_state_fails_one_turn_and_not_the_next) {
    Simulation sim = simulation_new((Odds){0}, 1);
    World *world = sim.world;
    SessionState *state = session_decode(scratch, world->record.row.state, problem);
    state->sandbox.state = "melted";
    world->record.row.state = wire_encode_in(scratch, &WIRE_SESSION_STATE, state);
    world->may_break = true;
    world_queue(world, "run_a", &AGENT_WORKFLOW, &(AgentInput){S("Mend the build")});
    world_queue(world, "run_b", &AGENT_WORKFLOW, &(AgentInput){S("Try again")});
    settle(&sim);
    CHECK_HAS(run_of(world, "run_a").failure.message, "melted");
    CHECK_TEXT(run_of(world, "run_b").status, "succeeded");
}

/* A session with some of all that `prepare`, `publish` and a turn have stages for. */
static void choose_features(Simulation *sim) {
    static const char *const MODES[] = {PUBLISH_MODE_PR,   PUBLISH_MODE_PR,     PUBLISH_MODE_PR,
                                        PUBLISH_MODE_PUSH, PUBLISH_MODE_COMMIT, PUBLISH_MODE_NONE};
    SessionState *state = session_decode(scratch, sim->world->record.row.state, problem);
    fake_project.submodule = happens(sim, 2);
    fake_project.scripts = happens(sim, 2);
    fake_project.image = happens(sim, 2);
    fake_project.pull_request_template = happens(sim, 2);
    fake_project.check_fails = happens(sim, 3);
    state->publish = MODES[pick(&sim->seed, COUNT_OF(MODES))];
    state->submodules = SUBMODULES_PINNED;
    state->forge_login = "coder";
    state->check = (Check){happens(sim, 2) ? FAKE_CHECK : "", 60, 1};
    state->policy.approve_push = happens(sim, 2);
    state->policy.read_only = happens(sim, 8);
    state->outside.command = happens(sim, 3) ? "other-agent" : "";
    session_root(state)->remote.direct = happens(sim, 5);
    sim->world->record.row.state = wire_encode_in(scratch, &WIRE_SESSION_STATE, state);
}

/* All the jobs and events of three tasks in a session, each of which may meet failures. */
static const char *history_of(uint64_t seed, bool forgets_stages) {
    Simulation sim = simulation_new((Odds){.failed = seed % 3 ? 15 : 0}, seed);
    sim.forgets_stages = forgets_stages;
    choose_features(&sim);
    EACH (run, STRINGS("run_a", "run_b", "run_c")) {
        world_queue(sim.world, *run, &CODING_AGENT_WORKFLOW, &(TaskInput){S("Mend the build")});
        settle(&sim);
    }
    SCOPED(Buf) history = {0};
    EACH (sent, sim.world->sent) {
        Digest request = sha256(sent->job.body);
        buf_printf(&history, "%s %s %.8s\n", sent->job.run, sent->job.kind,
                   digest_hex(&request, scratch));
    }
    EACH (event, sim.world->events) {
        buf_printf(&history, "%s\n", event->json.data);
    }
    return arena_text(scratch, buf_slice(&history));
}

TEST(workflow_faults, a_run_that_was_stored_without_its_stage_goes_on_the_same) {
    for (uint64_t seed = 1; seed <= 3ULL * SEEDS; seed++) {
        CHECK_TEXT(history_of(seed, true), history_of(seed, false));
    }
}
