#include "proto/ledger.h"

static const WireField STEP_FIELDS[] = {
    FIELD(Step, number, .required = true),
    FIELD(Step, kind, .required = true),
    FIELD(Step, worker),
    FIELD(Step, request),
    FIELD(Step, ticket),
    FIELD(Step, phase),
    FIELD(Step, due_ms),
    FIELD(Step, attempt),
    FIELD(Step, starts),
    FIELD(Step, max_starts),
    FIELD(Step, created_ms),
    FIELD(Step, cancelling),
    FIELD(Step, patience_ms),
};
static const WireType WIRE_STEP = WIRE_TYPE(Step, STEP_FIELDS);

static const WireField TIMER_FIELDS[] = {
    FIELD(Timer, name, .required = true),
    FIELD(Timer, due_ms),
    FIELD(Timer, left_ms),
};
static const WireType WIRE_TIMER = WIRE_TYPE(Timer, TIMER_FIELDS);

static const WireField RUN_FIELDS[] = {
    FIELD(Run, id, .required = true),
    FIELD(Run, parent),
    FIELD(Run, workflow, .required = true),
    FIELD(Run, version),
    FIELD(Run, state),
    FIELD(Run, last_number),
    ARRAY_FIELD(Run, steps, WIRE_STEP),
    ARRAY_FIELD(Run, timers, WIRE_TIMER),
    FIELD(Run, children),
    FIELD(Run, ending),
    STRUCT_FIELD(Run, failure, WIRE_FAILURE),
    FIELD(Run, result),
    FIELD(Run, remains),
    ARRAY_FIELD(Run, questions, WIRE_QUESTION),
    FIELD(Run, waiting),
    FIELD(Run, callback_url),
};
static const WireType WIRE_RUN = WIRE_TYPE(Run, RUN_FIELDS);

static const WireField LEDGER_FIELDS[] = {
    ARRAY_FIELD(Ledger, runs, WIRE_RUN),
    FIELD(Ledger, last_ticket),
};
const WireType WIRE_LEDGER = WIRE_TYPE(Ledger, LEDGER_FIELDS);

static const WireField REMAINS_FIELDS[] = {
    STRUCT_FIELD(Remains, ledger, WIRE_LEDGER),
    FIELD(Remains, run, .required = true),
    FIELD(Remains, step),
    FIELD(Remains, died_ms),
    FIELD(Remains, head),
    FIELD(Remains, last_head),
};
const WireType WIRE_REMAINS = WIRE_TYPE(Remains, REMAINS_FIELDS);

Run *ledger_run(const Ledger *ledger, const char *id) {
    EACH (run, ledger->runs) {
        if (text_equal(run->id, id)) {
            return run;
        }
    }
    return NULL;
}

Step *run_step(const Run *run, int64_t number) {
    EACH (step, run->steps) {
        if (step->number == number) {
            return step;
        }
    }
    return NULL;
}

bool ledger_descends(const Ledger *ledger, const Run *run, const char *ancestor) {
    while (run && !text_equal(run->id, ancestor)) {
        run = ledger_run(ledger, run->parent);
    }
    return run != NULL;
}

int64_t ledger_next_wake_ms(const Ledger *ledger) {
    int64_t first = INT64_MAX;
    EACH (run, ledger->runs) {
        EACH (timer, run->timers) {
            first = timer->left_ms ? first : min_int(first, timer->due_ms);
        }
        EACH (step, run->steps) {
            first = step->phase == STEP_DELAYED ? min_int(first, step->due_ms) : first;
        }
    }
    return first;
}

Envelope step_envelope(const char *session, const Run *run, const Step *step) {
    return (Envelope){.kind = step->kind,
                      .session = session,
                      .run = run->id,
                      .step = step->number,
                      .attempt = step->attempt,
                      .body = step->request};
}

const char *step_stream(const Step *step, const JobType *job, Arena *arena) {
    return text_empty(step->worker) ? job->stream
                                    : arena_printf(arena, "%s:%s", job->stream, step->worker);
}
