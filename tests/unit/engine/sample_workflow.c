#include "tests/unit/engine/sample_workflow.h"

typedef struct {
    SampleInput sample;
    int64_t awaited;
} State;

static const WireField SAMPLE_FIELDS[] = {
    FIELD("reads", SampleInput, reads),       FIELD("writes", SampleInput, writes),
    FIELD("more", SampleInput, more),         FIELD("timer_ms", SampleInput, timer_ms),
    FIELD("children", SampleInput, children), FIELD("waits_for_ever", SampleInput, waits_for_ever),
};
static const WireType INPUT = WIRE_TYPE(SampleInput, SAMPLE_FIELDS);
static const WireField STATE_FIELDS[] = {STRUCT_FIELD("errand", State, sample, INPUT),
                                         FIELD("awaited", State, awaited)};
static const WireType STATE = WIRE_TYPE(State, STATE_FIELDS);
static const WireField ANSWER_FIELDS[] = {FIELD("answer", SampleResult, answer)};
static const WireType ANSWER = WIRE_TYPE(SampleResult, ANSWER_FIELDS);

static const JobType SAMPLE_JOB = {"chore", "jobs", &WIRE_NOTHING, &ANSWER, SAMPLE_MAX_STARTS};
static const Workflow QUIET_SAMPLE;

static void begin(Flow *flow, State *state, const SampleInput *sample) {
    for (int i = 0; i < sample->reads; i++) {
        flow_step(flow, &SAMPLE_JOB, NULL, (StepOptions){0});
    }
    for (int i = 0; i < sample->writes; i++) {
        flow_step(flow, &SAMPLE_JOB, NULL, (StepOptions){.worker = "owner", .writes = true});
    }
    for (int i = 0; i < sample->children; i++) {
        flow_child(flow, &QUIET_SAMPLE, &(SampleInput){.reads = 1});
    }
    if (sample->timer_ms) {
        flow_timer(flow, "alarm", 1); /* replaced at once */
        flow_timer(flow, "alarm", sample->timer_ms);
    }
    *state = (State){*sample, sample->reads + sample->writes + sample->children + sample->more +
                                  (sample->timer_ms > 0) + sample->waits_for_ever};
}

static void log_input(Flow *flow, const Input *input) {
    static const char *const TYPES[] = {
        [INPUT_STEP] = "heard.step",
        [INPUT_CHILD] = "heard.child",
        [INPUT_TIMER] = "heard.timer",
        [INPUT_LAST] = "heard.last",
    };
    const SampleResult *answer = input->value;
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
    if (input->kind == INPUT_STEP && state->sample.more-- > 0) {
        flow_step(flow, &SAMPLE_JOB, NULL, (StepOptions){0});
    }
    if (!flow_pass_failure(flow, input) && !flow->ending && state->awaited == 0) {
        flow_succeed(flow, json_string("done"));
    }
}

static void wake_itself(Flow *flow, void *state, const Input *input) {
    flow_timer(flow, "again", 0);
}

const Workflow SAMPLE = {"errand", 1, &INPUT, &STATE, .advance = advance};
const Workflow LANE_SAMPLE = {"lane_errand", 1, &INPUT, &STATE, "lane", .advance = advance};
static const Workflow QUIET_SAMPLE = {"quiet",           1, &INPUT, &STATE, .quiet = true,
                                      .advance = advance};
const Workflow ENDLESS = {"restless", 1, &WIRE_NOTHING, &WIRE_NOTHING, .advance = wake_itself};

static const Workflow *const WORKFLOWS[] = {&SAMPLE, &LANE_SAMPLE, &QUIET_SAMPLE, &ENDLESS, NULL};
static const JobType *const JOBS[] = {&SAMPLE_JOB, NULL};
const Catalog SAMPLE_CATALOG = {WORKFLOWS, JOBS};
