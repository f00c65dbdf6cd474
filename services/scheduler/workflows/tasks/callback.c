/* Try, wait, try again. */
#include "proto/messages/tasks.h"
#include "services/scheduler/flow/workflows.h"

/* A little over a day in all. */
static const int64_t WAITS_MS[] = {
    SECOND_MS,   5 * SECOND_MS, 30 * SECOND_MS, 5 * MINUTE_MS, 30 * MINUTE_MS,
    2 * HOUR_MS, 5 * HOUR_MS,   8 * HOUR_MS,    10 * HOUR_MS,
};

typedef struct {
    Callback callback;
    int64_t tries;
} CallbackState;

static const WireField FIELDS[] = {
    STRUCT_FIELD("callback", CallbackState, callback, WIRE_CALLBACK),
    FIELD("tries", CallbackState, tries),
};
static const WireType STATE = WIRE_TYPE(CallbackState, FIELDS);

/* The URL stays out of the log, as it may hold a token. */
static void tried(Flow *flow, CallbackState *attempts, const CallbackResult *result) {
    bool taken = text_empty(result->fault);
    bool again = !taken && !result->hopeless && (size_t)attempts->tries < COUNT_OF(WAITS_MS);
    int64_t wait_ms = again ? WAITS_MS[attempts->tries] : 0;
    JsonMember event[] = {
        {"run_id", json_string(attempts->callback.run)},
        {"attempt", json_integer(++attempts->tries)},
        {"status", result->status ? json_integer(result->status) : json_null()},
        {"reason", json_text_or_null(result->fault)},
        {"retry_at", json_time(again ? flow->now_ms + wait_ms : 0)},
    };
    flow_event(flow, taken ? "callback.delivered" : "callback.failed", JSON_FROM(event));
    if (again) {
        flow_timer(flow, "retry", wait_ms);
    } else {
        flow_succeed(flow, json_object());
    }
}

static void advance(Flow *flow, void *state, const Input *input) {
    CallbackState *attempts = state;
    if (input->kind == INPUT_START) {
        attempts->callback = *(const Callback *)input->value;
    }
    if (flow->ending) {
        return;
    }
    if (input->kind != INPUT_STEP) {
        flow_step(flow, &JOB_CALLBACK, &attempts->callback, (StepOptions){0});
    } else {
        tried(flow, attempts,
              input->failure ? &(CallbackResult){.fault = input->failure->message} : input->value);
    }
}

const Workflow CALLBACK_WORKFLOW = {
    .name = "callback",
    .version = 1,
    .input = &WIRE_CALLBACK,
    .state = &STATE,
    .quiet = true,
    .background = true,
    .advance = advance,
};
