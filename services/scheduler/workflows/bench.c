/* Like any other workflow, it has a deadline, and leaves an event in the log for each step. */
#include "proto/messages/bench.h"
#include "services/scheduler/flow/workflows.h"

#define DEADLINE_MS MINUTE_MS
#define WORKER_PATIENCE_MS SECOND_MS

static void advance(Flow *flow, void *state, const Input *input) {
    BenchInput *bench = state;
    if (deadline_passed(flow, input) || flow_pass_failure(flow, input) || flow->ending) {
        return;
    }
    if (input->kind == INPUT_START) {
        *bench = *(const BenchInput *)input->value;
        deadline_set(flow, DEADLINE_MS);
    } else {
        flow_event(flow, "bench.stepped", json_pack("{sI}", "step", input->number));
    }
    if (input->number == BENCH_STEPS) {
        flow_succeed(flow, json_object());
    } else {
        flow_step(flow, &JOB_NO_OP, bench,
                  (StepOptions){bench->worker, .patience_ms = WORKER_PATIENCE_MS});
    }
}

const Workflow BENCH_WORKFLOW = {
    .name = WORKFLOW_BENCH,
    .version = 1,
    .input = &WIRE_BENCH_INPUT,
    .state = &WIRE_BENCH_INPUT,
    .advance = advance,
};
