#include "common/base/clock.h"
#include "proto/session/inputs.h"
#include "tests/unit/engine/sample_workflow.h"

/* It has `children` of one level less; at level 0 it asks, and goes on with one step. */
typedef struct {
    int64_t level;
    int64_t children;
} Asker;

static const WireField FIELDS[] = {FIELD("level", Asker, level),
                                   FIELD("children", Asker, children)};
static const WireType ASKER_TYPE = WIRE_TYPE(Asker, FIELDS);
static const Workflow ASKER;
static const JobType WORK = {"work", "jobs", &WIRE_NOTHING, &WIRE_NOTHING, 1};

static void advance(Flow *flow, void *state, const Input *input) {
    Asker *asker = state;
    if (input->kind == INPUT_START) {
        *asker = *(const Asker *)input->value;
        flow_timer(flow, "deadline", HOUR_MS);
        for (int i = 0; asker->level && i < asker->children; i++) {
            flow_child(flow, &ASKER, &(Asker){asker->level - 1, 1});
        }
        if (!asker->level) {
            flow_ask(flow, "colour", json_pack("{ss}", "prompt", "which?"));
        }
    } else if (input->kind == INPUT_TIMER) {
        flow_fail(flow, "late", "too late");
    } else if (input->kind == INPUT_ANSWER) {
        flow_event(flow, "heard", json_pack("{ss}", "text", ((Answer *)input->value)->text.data));
        flow_step(flow, &WORK, NULL, (StepOptions){0});
    } else if (!flow_pass_failure(flow, input) && !flow->ending && --asker->children <= 0) {
        flow_succeed(flow, json_object());
    }
}

static const Workflow ASKER = {"asker", 1, &ASKER_TYPE, &ASKER_TYPE, .advance = advance};
static const Catalog ASKERS = {(const Workflow *const[]){&ASKER, NULL},
                               (const JobType *const[]){&WORK, NULL}};

static const char *question_of(const World *world, const char *run) {
    const Run *asking = open_runs_find(world->last.open_runs, run);
    CHECK_INT(asking->questions.count, 1);
    return asking->questions.items[0].id;
}

TEST(questions, a_run_waits_for_days_with_its_timer_stopped_and_is_answered_once) {
    World *world = world_new(&ASKERS);
    world_start(world, "a", &ASKER, &(Asker){0});
    CHECK_TEXT(run_of(world, "a").status, "waiting");
    CHECK_TEXT(json_text_at(event_of(world, "question.asked"), "data.prompt"), "which?");
    CHECK_INT(world->record.row.due_ms, 0);
    CHECK(!world->last.reservation.busy);
    const char *id = question_of(world, "a");
    world_wait(world, 30 * DAY_MS);
    CHECK(!world->last.changed);

    world_say(world, (Answer){"ask_other", .text = S("red"), "ann"});
    CHECK_TEXT(last_events(world), "");
    world_say(world, (Answer){id, .text = S("blue"), "ann"});
    CHECK_TEXT(last_events(world), "question.answered heard");
    CHECK_TEXT(json_text_at(event_of(world, "question.answered"), "data.by"), "ann");
    CHECK_TEXT(json_text_at(event_of(world, "heard"), "data.text"), "blue");
    CHECK_TEXT(run_of(world, "a").status, "running");
    CHECK(world->last.reservation.busy);
    CHECK_INT(world->last.next_wake_ms, world->now_ms + HOUR_MS);
    world_say(world, (Answer){id, .text = S("green"), "bob"});
    CHECK_TEXT(last_events(world), "");
    check_log(world);
}

TEST(questions, a_family_waits_while_any_member_does_and_rests_only_if_all_do) {
    World *world = world_new(&ASKERS);
    world_start(world, "a", &ASKER, &(Asker){2, 2});
    EACH (id, STRINGS("a", "a-1", "a-2", "a-1-1", "a-2-1")) {
        CHECK_TEXT(run_of(world, *id).status, "waiting");
    }
    CHECK(!text_equal(question_of(world, "a-1-1"), question_of(world, "a-2-1")));
    world_say(world, (Answer){question_of(world, "a-2-1"), .text = S("blue"), "ann"});
    Dispatch work = only_job(world);
    CHECK_TEXT(run_of(world, "a").status, "waiting");
    CHECK_TEXT(run_of(world, "a-2").status, "running");
    CHECK(world->last.reservation.busy);
    world_wait(world, 10 * MINUTE_MS);
    world_answer(world, work, NULL);
    CHECK(!world->last.reservation.busy);
    world_wait(world, DAY_MS);
    world_say(world, (Answer){question_of(world, "a-1-1"), .text = S("red"), "ann"});
    CHECK_TEXT(run_of(world, "a").status, "running");
    CHECK_INT(world->last.next_wake_ms, world->now_ms + 50 * MINUTE_MS);
}

TEST(questions, cancelling_withdraws_them_and_a_requeue_asks_anew) {
    World *world = world_new(&ASKERS);
    world_start(world, "a", &ASKER, &(Asker){0});
    world_cancel(world, "a");
    CHECK_TEXT(last_events(world), "run.cancelling question.withdrawn run.finished");
    CHECK_TEXT(run_of(world, "a").status, "cancelled");

    world_start(world, "b", &ASKER, &(Asker){1, 2});
    const char *first = question_of(world, "b-1");
    world_say(world, (Answer){question_of(world, "b-2"), .text = S("blue"), "ann"});
    world_fail(world, only_job(world), FLAKY);
    CHECK_TEXT(run_of(world, "b").status, "failed");
    Slice dead_letter =
        wire_encode_in(scratch, &WIRE_DEAD_LETTER, world->last.dead_jobs.items[0].dead_letter);
    *ARRAY_PUSH(scratch, &world->record.inputs) =
        (InputRow){0, INPUT_ROW_REQUEUE, "b", "operator", dead_letter};
    world_wait(world, 0);
    CHECK_TEXT(run_of(world, "b").status, "waiting");
    CHECK(!text_equal(question_of(world, "b-1"), first));
}
