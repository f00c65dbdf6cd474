#include "tests/unit/engine/errand.h"

typedef struct {
    Errand errand;
    int64_t awaited;
} State;

static const WireField ERRAND_FIELDS[] = {
    FIELD("reads", Errand, reads),
    FIELD("writes", Errand, writes),
    FIELD("more", Errand, more),
    FIELD("timer_ms", Errand, timer_ms),
    FIELD("children", Errand, children),
    FIELD("signal", Errand, signal),
    FIELD("awaits_signal", Errand, awaits_signal),
    FIELD("withdraws", Errand, withdraws),
};
static const WireType INPUT = WIRE_TYPE(Errand, ERRAND_FIELDS);
static const WireField STATE_FIELDS[] = {STRUCT_FIELD("errand", State, errand, INPUT),
                                         FIELD("awaited", State, awaited)};
static const WireType STATE = WIRE_TYPE(State, STATE_FIELDS);
static const WireField ANSWER_FIELDS[] = {FIELD("answer", Yield, answer)};
static const WireType ANSWER = WIRE_TYPE(Yield, ANSWER_FIELDS);

static const JobType CHORE = {"chore", "jobs", &WIRE_NOTHING, &ANSWER, ERRAND_MAX_STARTS};
static const Workflow QUIET_ERRAND;

static void begin(Flow *flow, State *state, const Errand *errand) {
    for (int i = 0; i < errand->reads; i++) {
        flow_step(flow, &CHORE, NULL, (StepOptions){0});
    }
    for (int i = 0; i < errand->writes; i++) {
        flow_step(flow, &CHORE, NULL, (StepOptions){.worker = "owner", .writes = true});
    }
    for (int i = 0; i < errand->children; i++) {
        flow_child(flow, &QUIET_ERRAND, &(Errand){.reads = 1});
    }
    if (errand->timer_ms) {
        flow_timer(flow, "alarm", 1); /* replaced at once */
        flow_timer(flow, "alarm", errand->timer_ms);
    }
    if (*errand->signal) {
        flow_signal(flow, errand->signal, "hello", json_string(flow->run_id));
    }
    *state = (State){*errand, errand->reads + errand->writes + errand->children + errand->more +
                                  (errand->timer_ms > 0) + errand->awaits_signal};
}

static void log_input(Flow *flow, const Input *input) {
    static const char *const TYPES[] = {
        [INPUT_STEP] = "heard.step",   [INPUT_CHILD] = "heard.child",
        [INPUT_TIMER] = "heard.timer", [INPUT_SIGNAL] = "heard.signal",
        [INPUT_LAST] = "heard.last",
    };
    const Yield *answer = input->value;
    flow_event(flow, TYPES[input->kind],
               json_pack("{ss* so* so* ss*}", "name", input->name, "answer",
                         answer ? json_integer(answer->answer) : NULL, "result",
                         input->result.len ? json_parse(input->result, problem) : NULL, "failure",
                         input->failure ? input->failure->code : NULL));
}

static void advance(Flow *flow, void *opaque, const Input *input) {
    State *state = opaque;
    if (input->kind == INPUT_START) {
        begin(flow, state, input->value);
    } else {
        log_input(flow, input);
        state->awaited--;
    }
    if (input->kind == INPUT_TIMER && state->errand.withdraws) {
        flow_cancel_step(flow, 1);
    }
    if (input->kind == INPUT_STEP && state->errand.more-- > 0) {
        flow_step(flow, &CHORE, NULL, (StepOptions){0});
    }
    if (!flow_pass_failure(flow, input) && !flow->ending && state->awaited == 0) {
        flow_succeed(flow, json_string("done"));
    }
}

static void fidget(Flow *flow, void *state, const Input *input) {
    flow_signal(flow, flow->run_id, "again", json_null());
}

const Workflow ERRAND = {"errand", 1, &INPUT, &STATE, .advance = advance};
const Workflow LANE_ERRAND = {"lane_errand", 1, &INPUT, &STATE, "lane", .advance = advance};
static const Workflow QUIET_ERRAND = {"quiet",           1, &INPUT, &STATE, .quiet = true,
                                      .advance = advance};
const Workflow RESTLESS = {"restless", 1, &WIRE_NOTHING, &WIRE_NOTHING, .advance = fidget};

static const Workflow *const WORKFLOWS[] = {&ERRAND, &LANE_ERRAND, &QUIET_ERRAND, &RESTLESS, NULL};
static const JobType *const JOBS[] = {&CHORE, NULL};
const Catalog ERRANDS = {WORKFLOWS, JOBS};
