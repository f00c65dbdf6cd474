/* The sandbox's own workflows. */
#include "proto/messages/git_jobs.h"
#include "proto/session/inputs.h"
#include "tests/unit/engine/workers.h"

#define COMMIT "0123456789012345678901234567890123456789"
#define BLOB COMMIT "012345678901234567890123"

static const Failure GONE = {ERR_WORKER_GONE, "gone"};
static const Failure DAMAGED = {ERR_SNAPSHOT_DAMAGED, "a pack is corrupt"};

static void begin(World *world, const Workflow *workflow, const void *input) {
    static int runs;
    world_start(world, arena_printf(scratch, "run_%d", ++runs), workflow, input);
}

static World *running(void) {
    World *world = world_new(&CATALOG);
    begin(world, &WAKE_WORKFLOW, NULL);
    start_sandbox(world, 1);
    return world;
}

static void hibernate(World *world, const char *reference) {
    begin(world, &HIBERNATE_WORKFLOW, NULL);
    world_answer(world, awaited(world, &JOB_SANDBOX_CAPTURE), &(Changes){COMMIT});
    world_answer(world, awaited(world, &JOB_SANDBOX_STOP), &(StopResult){0});
    CHECK(!world->last.reservation.held);
    save_as(world, reference);
}

static const StartRequest *start_request(const World *world) {
    return awaited_request(world, &JOB_SANDBOX_START);
}

TEST(lifecycle, wakes_in_its_own_folder_at_home_and_from_its_snapshot_elsewhere) {
    World *world = running();
    const char *id = session_of(world)->sandbox.id;
    world_wait(world, 90 * SECOND_MS);
    hibernate(world, "one");
    CHECK_TEXT(session_of(world)->sandbox.state, SANDBOX_HIBERNATED);
    CHECK_INT(json_int_at(event_of(world, "sandbox.hibernated"), "data.seconds"), 90);
    CHECK_INT(world->record.row.due_ms, 0); /* so nothing will look at it */

    begin(world, &WAKE_WORKFLOW, NULL);
    CHECK(world->last.reservation.waiting && !world->last.reservation.pinned);
    place_on(world, "driver");
    CHECK_TEXT(start_request(world)->id, id);
    CHECK_TEXT(start_request(world)->snapshot, "");
    start_sandbox(world, 2);
    hibernate(world, "two");

    begin(world, &WAKE_WORKFLOW, NULL);
    place_on(world, "another");
    CHECK(!text_equal(start_request(world)->id, id));
    CHECK_TEXT(start_request(world)->snapshot, "two");
    start_sandbox(world, 1);
    CHECK_TEXT(last_events(world), "run.finished"); /* nothing was lost */
}

TEST(lifecycle, a_driver_that_returns_in_time_for_the_placement_costs_nothing) {
    World *world = running();
    begin(world, &WAKE_WORKFLOW, NULL);
    world_fail(world, awaited(world, &JOB_SANDBOX_START), GONE);
    CHECK(world->last.reservation.pinned && world->last.reservation.driver_lost);
    place_on(world, "driver");
    start_sandbox(world, 1);
    CHECK_TEXT(last_events(world), "run.finished");
}

TEST(lifecycle, goes_back_to_its_folder_if_it_cannot_be_restored_elsewhere) {
    World *world = running();
    const char *id = session_of(world)->sandbox.id;
    hibernate(world, "one");
    begin(world, &WAKE_WORKFLOW, NULL);
    place_on(world, "another");
    world_fail(world, awaited(world, &JOB_SANDBOX_START), DAMAGED);
    CHECK(world->last.reservation.pinned);
    CHECK_TEXT(world->last.reservation.home, "driver");
    place_on(world, "driver");
    CHECK_TEXT(start_request(world)->id, id);
    start_sandbox(world, 2);
    CHECK_TEXT(last_events(world), "run.finished");
}

TEST(lifecycle, tries_another_driver_when_one_cannot_start_it) {
    World *world = world_new(&CATALOG);
    begin(world, &WAKE_WORKFLOW, NULL);
    for (int tries = 0; tries < 2; tries++) {
        CHECK_TEXT(world->last.reservation.avoided_driver ? world->last.reservation.avoided_driver
                                                          : "",
                   tries ? "broken" : "");
        place_on(world, "broken");
        world_fail(world, awaited(world, &JOB_SANDBOX_START), (Failure){ERR_SYSTEM, "no"});
    }
    CHECK_TEXT(json_text_at(event_of(world, "run.finished"), "data.error.message"), "no");
}

TEST(lifecycle, no_command_waits_for_an_idle_sandbox_to_be_saved) {
    World *world = running();
    begin(world, &AUTOSAVE_WORKFLOW, &(CheckpointInput){0});
    Dispatch save = awaited(world, &JOB_SANDBOX_SAVE);
    begin(world, &EXEC_WORKFLOW, &(ExecInput){"make", 60});
    start_sandbox(world, 1);
    awaited(world, &JOB_SANDBOX_EXEC);
    world_answer(world, save, &(SaveResult){"local", "one"});
    CHECK(session_of(world)->sandbox.checkpoints.count == 1 && session_of(world)->sandbox.unsaved);
}

TEST(lifecycle, falls_back_checkpoint_by_checkpoint_and_then_to_the_branch) {
    World *world = world_new(&CATALOG);
    Checkout root = {"acme/app", .base = "main", .base_commit = COMMIT, .present = true,
                     .remote.pushed_commit = COMMIT};
    Checkpoint checkpoints[] = {{"snap_2", "local", "two"}, {"snap_1", "local", "one"}};
    SessionState state = {
        .branch = "agent/work",
        .checkouts = {&root, 1},
        .sandbox = {.state = SANDBOX_HIBERNATED,
                    .checkpoints = {checkpoints, 2},
                    .saved_whole = true},
    };
    world->record.row.state = wire_encode_in(scratch, &WIRE_SESSION_STATE, &state);
    begin(world, &WAKE_WORKFLOW, NULL);
    EACH (reference, STRINGS("two", "one")) {
        place_on(world, "driver");
        CHECK_TEXT(start_request(world)->snapshot, *reference);
        world_fail(world, only_job(world), DAMAGED);
    }
    place_on(world, "driver");
    const FetchRequest *fetch = awaited_request(world, &JOB_GIT_FETCH);
    CHECK_TEXT(fetch->base, "agent/work");
    world_answer(world, only_job(world), &(FetchResult){"agent/work", COMMIT, BLOB});
    start_sandbox(world, 1);
    world_answer(world, awaited(world, &JOB_SANDBOX_CHECKOUT), &(CheckoutResult){0});
    CHECK_TEXT(json_text_at(event_of(world, "sandbox.rolled_back"), "data.restored_from"),
               "branch");
    CHECK_HAS(session_of(world)->notice, "all that was not pushed is lost");
    CHECK_TEXT(session_root(session_of(world))->base, "main");
}

TEST(lifecycle, one_that_cannot_be_saved_stops_and_stays_with_its_driver) {
    World *world = running();
    begin(world, &SLEEP_WORKFLOW, &(SleepInput){"idle"});
    world_answer(world, awaited(world, &JOB_SANDBOX_CAPTURE), &(Changes){COMMIT});
    world_answer(world, awaited(world, &JOB_SANDBOX_STOP), &(StopResult){0});
    world_fail(world, awaited(world, &JOB_SANDBOX_SAVE), (Failure){ERR_TOO_LARGE, "too large"});
    CHECK_TEXT(json_text_at(event_of(world, "sandbox.stopped"), "data.not_saved"), "too large");
    begin(world, &WAKE_WORKFLOW, NULL);
    CHECK(world->last.reservation.pinned);
}

static void hibernate_lost(World *world) {
    const Failure lost = {ERR_SANDBOX_LOST, "its pod was evicted"};
    begin(world, &HIBERNATE_WORKFLOW, NULL);
    world_fail(world, awaited(world, &JOB_SANDBOX_CAPTURE), (Failure){ERR_SANDBOX_STOPPED, "no"});
    world_answer(world, awaited(world, &JOB_SANDBOX_STOP), &(StopResult){0});
    world_fail(world, awaited(world, &JOB_SANDBOX_SAVE), lost);
    CHECK_TEXT(json_text_at(event_of(world, "run.finished"), "data.status"), "succeeded");
    CHECK_TEXT(session_of(world)->sandbox.state, SANDBOX_HIBERNATED);
}

TEST(lifecycle, one_whose_files_are_lost_sleeps_at_its_last_checkpoint) {
    World *world = running();
    begin(world, &AUTOSAVE_WORKFLOW, &(CheckpointInput){0});
    save_as(world, "one");
    hibernate_lost(world);
    CHECK_HAS(json_text_at(event_of(world, "sandbox.rolled_back"), "data.message"), "evicted");
    CHECK_HAS(json_text_at(event_of(world, "sandbox.hibernated"), "data.not_saved"), "evicted");
    CHECK_HAS(session_of(world)->notice, "any later changes are lost");
    begin(world, &WAKE_WORKFLOW, NULL);
    CHECK(!world->last.reservation.pinned);
    place_on(world, "driver");
    CHECK_TEXT(start_request(world)->snapshot, "one");
    CHECK_INT(start_request(world)->incarnation, 0);
}

TEST(lifecycle, one_that_is_lost_before_any_checkpoint_sleeps_and_wakes_empty) {
    World *world = running();
    hibernate_lost(world);
    CHECK_HAS(json_text_at(event_of(world, "sandbox.stopped"), "data.not_saved"), "evicted");
    begin(world, &WAKE_WORKFLOW, NULL);
    start_sandbox(world, 1);
    CHECK_TEXT(json_text_at(event_of(world, "sandbox.rolled_back"), "data.restored_from"),
               "nothing");
}

TEST(lifecycle, an_idle_sandbox_yields_to_a_run_and_is_spared_for_a_visitor) {
    World *world = running();
    SleepInput idle = {"idle", true, session_of(world)->used_ms, MINUTE_MS};
    world_wait(world, HOUR_MS);
    begin(world, &SLEEP_WORKFLOW, &idle);
    world_answer(world, awaited(world, &JOB_SANDBOX_CAPTURE), &(Changes){COMMIT});
    world_answer(world, awaited(world, &JOB_SANDBOX_STOP), &(StopResult){true, SECOND_MS});
    CHECK(world->last.reservation.held && !world->last.reservation.leaving);
    CHECK_INT(world->last.reservation.used_ms, world->now_ms - SECOND_MS);

    idle.used_ms = world->last.reservation.used_ms;
    begin(world, &EXEC_WORKFLOW, &(ExecInput){"make", 60});
    start_sandbox(world, 1);
    begin(world, &SLEEP_WORKFLOW, &idle);
    CHECK_TEXT(last_jobs(world), "");
    CHECK_TEXT(session_of(world)->sandbox.state, SANDBOX_RUNNING);
}

static bool is_autosave(const World *world, Dispatch job) {
    return text_equal(run_of(world, job.job.run).run.workflow, AUTOSAVE_WORKFLOW.name);
}

static void answer_somehow(World *world, Dispatch job, unsigned short *random) {
    static const Failure FAILURES[] = {
        {ERR_WORKER_GONE, "gone"},     {ERR_SANDBOX_LOST, "lost"}, {ERR_SNAPSHOT_DAMAGED, "bad"},
        {ERR_SANDBOX_STOPPED, "down"}, {ERR_SYSTEM, "broken"},     {ERR_LOST, "again", true},
    };
    const SandboxState *sandbox = &session_of(world)->sandbox;
    bool coin = nrand48(random) % 2;
    struct {
        const JobType *job;
        const void *result;
    } results[] = {
        {&JOB_SANDBOX_PLACE, &(PlaceResult){coin ? "a" : "b"}},
        {&JOB_SANDBOX_START,
         &(StartResult){sandbox->driver, max_int(sandbox->incarnation + coin, 1), "local"}},
        {&JOB_SANDBOX_STOP, &(StopResult){0}},
        {&JOB_SANDBOX_SAVE,
         &(SaveResult){"local", job.job.run, .stopped = coin && !is_autosave(world, job)}},
        {&JOB_SANDBOX_CAPTURE, &(Changes){COMMIT}},
        {&JOB_SANDBOX_EXEC, &(ExecResult){.ending = ENDING_EXITED}},
    };
    size_t choice = (size_t)nrand48(random) % (4 * COUNT_OF(FAILURES));
    for (size_t i = 0; i < COUNT_OF(results) && choice >= COUNT_OF(FAILURES); i++) {
        if (text_equal(results[i].job->kind, job.job.kind)) {
            world_answer(world, job, results[i].result);
            return;
        }
    }
    world_fail(world, job, FAILURES[choice % COUNT_OF(FAILURES)]);
}

static void ask_something(World *world, unsigned short *random) {
    const Workflow *workflows[] = {&WAKE_WORKFLOW,       &HIBERNATE_WORKFLOW, &SNAPSHOT_WORKFLOW,
                                   &DIFF_WORKFLOW,       &EXEC_WORKFLOW,      &SLEEP_WORKFLOW,
                                   &CHECKPOINT_WORKFLOW, &REWIND_WORKFLOW,    &AUTOSAVE_WORKFLOW};
    const Workflow *workflow = workflows[(size_t)nrand48(random) % COUNT_OF(workflows)];
    begin(world, workflow,
          workflow == &EXEC_WORKFLOW ? &(ExecInput){"true", 1}
                                     : arena_alloc(scratch, workflow->input->size));
}

/* A move that the table lacks aborts. */
TEST(lifecycle, comes_to_rest_whatever_is_asked_and_whatever_fails) {
    for (unsigned short seed = 1; seed <= 200; seed++) {
        unsigned short random[3] = {0, seed, 0};
        World *world = world_new(&CATALOG);
        size_t answered = 0;
        for (int turn = 0; turn < 60 || answered < world->sent.count; turn++) {
            long dice = turn < 60 ? nrand48(random) % 10 : 9;
            if (turn == 59 && seed % 2) {
                begin(world, &ARCHIVE_WORKFLOW, NULL);
            } else if (dice < 3) {
                ask_something(world, random);
            } else if (dice == 3 && world->runs.count) {
                world_cancel(world, world->runs.items[world->runs.count - 1].run.id);
            } else if (answered < world->sent.count) {
                answer_somehow(world, world->sent.items[answered++], random);
            }
        }
        const SandboxState *sandbox = &session_of(world)->sandbox;
        CHECK_INT(world->last.open_runs->runs.count + world->record.queued.count, 0);
        CHECK(!sandbox->leaving && !text_equal(sandbox->state, SANDBOX_HIBERNATING));
        CHECK(world->last.reservation.held == text_equal(sandbox->state, SANDBOX_RUNNING));
        check_log(world);
    }
}

TEST(lifecycle, a_network_policy_reaches_a_sandbox_that_starts_or_runs_and_wakes_none) {
    World *world = world_new(&CATALOG);
    begin(world, &CONFIGURE_WORKFLOW, &(ConfigureInput){0});
    CHECK_TEXT(last_jobs(world), "");
    CHECK_TEXT(last_events(world), "");

    begin(world, &WAKE_WORKFLOW, NULL);
    place_on(world, "driver");
    Dispatch stale = awaited(world, &JOB_SANDBOX_START);
    begin(world, &CONFIGURE_WORKFLOW, &(ConfigureInput){true, {NETWORK_NONE}, "user"});
    CHECK_TEXT(last_events(world), "network.changed");
    world_answer(world, stale, &(StartResult){"driver", 1});
    CHECK_TEXT(start_request(world)->network.mode, NETWORK_NONE);
    start_sandbox(world, 1);

    int64_t used_ms = session_of(world)->used_ms;
    world_wait(world, SECOND_MS);
    begin(world, &CONFIGURE_WORKFLOW, &(ConfigureInput){0});
    const ConfigureRequest *request = awaited_request(world, &JOB_SANDBOX_CONFIGURE);
    CHECK_TEXT(request->network.mode, NETWORK_NONE);
    world_answer(world, awaited(world, &JOB_SANDBOX_CONFIGURE), NULL);
    CHECK_TEXT(last_events(world), "");
    CHECK_INT(session_of(world)->used_ms, used_ms);
}

TEST(lifecycle, only_a_write_that_the_database_never_issued_makes_a_folder_newer) {
    WriteStamp stamps[WRITE_STAMPS_KEPT] = {{10}, {20}, {30}, {40}, {50}, {60}, {70}, {80}};
    WriteStamps full = {stamps, WRITE_STAMPS_KEPT};
    CHECK(!write_stamps_lack(full, 0) && !write_stamps_lack(full, 5));
    CHECK(!write_stamps_lack(full, 10) && !write_stamps_lack(full, 80));
    CHECK(write_stamps_lack(full, 75) && write_stamps_lack(full, 90));
    CHECK(write_stamps_lack((WriteStamps){stamps, 1}, 5) &&
          !write_stamps_lack((WriteStamps){0}, 0));
}
