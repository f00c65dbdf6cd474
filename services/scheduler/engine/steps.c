/* A step's life within a transition: the lease, attempts, retries and cancellation. */
#include "services/scheduler/engine/transition_parts.h"

#include "common/base/map.h"

#include <inttypes.h>

/* Time for a job to get from the commit to its stream before the sweeper misses it. */
#define SEND_GRACE_MS SECOND_MS
#define FIRST_RETRY_MS 500L
#define LONGEST_BACKOFF_MS (8 * SECOND_MS)
/* A peer that asks for a longer wait than this is not waited for. */
#define LONGEST_RETRY_AFTER_MS HOUR_MS

static const Outcome CANCELLED = {.failure = {ERR_CANCELLED, "cancelled"}};

void steps_add(Transition *t, Run *run, const Effect *effect) {
    REQUIRE(catalog_job(t->catalog, effect->name));
    *ARRAY_PUSH(t->arena, &run->steps) = (Step){
        .number = effect->number,
        .kind = effect->name,
        .worker = effect->step.worker,
        .request = effect->body,
        .ticket = effect->step.writes ? ++t->ledger->last_ticket : 0,
        .phase = effect->step.writes ? STEP_HELD : STEP_DELAYED,
        .due_ms = t->now_ms,
        .attempt = 1,
        .max_starts = effect->step.max_starts,
        .created_ms = t->now_ms,
        .patience_ms = effect->step.patience_ms,
    };
    family_head(t->ledger, run)->remains = S(""); /* it has got over that */
}

static void dispatch(Transition *t, const Run *run, Step *step) {
    *ARRAY_PUSH(t->arena, &t->dispatches) = (Dispatch){
        .job = step_envelope(t->record.row.id, run, step),
        .stream = step_stream(step, catalog_job(t->catalog, step->kind), t->arena),
        .owned = !text_empty(step->worker),
        .cancel = step->cancelling,
    };
    t->session->exposed |= step->ticket && keyring_exposes(t->keyring);
    step->phase = STEP_SENT;
    step->due_ms = t->now_ms + SEND_GRACE_MS;
    t->changed = true;
}

static void end_step(Transition *t, Run *run, Step *step, const Outcome *reported) {
    Outcome *outcome = arena_alloc(t->arena, sizeof(Outcome));
    *outcome = *reported;
    Input input = {INPUT_STEP, .job = catalog_job(t->catalog, step->kind), .number = step->number};
    Error err;
    if (text_empty(outcome->failure.code)) {
        input.value = wire_decode(t->arena, input.job->result, outcome->result, &err);
        outcome->failure = input.value ? outcome->failure : failure_from(&err, t->arena);
    }
    input.failure = input.value ? NULL : &outcome->failure;
    Step *ended = arena_alloc(t->arena, sizeof(Step));
    *ended = *step;
    AgendaItem *item = agenda_add(t, run->id, input);
    item->step = ended;
    item->given_up = outcome->failure.transient;
    *ARRAY_PUSH(t->arena, &t->steps) = (EndedStep){run->id, *step, *outcome};
    ARRAY_REMOVE(&run->steps, step);
}

/* An earlier attempt may still be running in a sandbox, and only its owner can stop that. */
static bool needs_confirmed_stop(const Step *step) {
    return step->phase == STEP_SENT || (step->attempt > 1 && !text_empty(step->worker));
}

void steps_cancel(Transition *t, Run *run, Step *step) {
    if (!step || step->cancelling) {
        return;
    }
    if (needs_confirmed_stop(step)) {
        step->cancelling = true;
        dispatch(t, run, step);
    } else {
        end_step(t, run, step, &CANCELLED);
    }
}

static int64_t retry_delay_ms(const Run *run, const Step *step, const Failure *failure) {
    if (failure->retry_after_ms || text_equal(failure->code, ERR_LOST)) {
        return failure->retry_after_ms;
    }
    int64_t doublings = min_int(max_int(step->starts - 1, 0), 8);
    int64_t delay_ms = min_int(FIRST_RETRY_MS << doublings, LONGEST_BACKOFF_MS);
    /* Up to a quarter less, by run, so that runs which failed together do not retry together. */
    return delay_ms - (int64_t)(hash_bytes(slice_of(run->id)) % (uint64_t)(delay_ms / 4));
}

static void retry(Transition *t, Run *run, Step *step, const Failure *failure) {
    int64_t delay_ms = step->cancelling ? 0 : retry_delay_ms(run, step, failure);
    step->attempt++;
    step->phase = STEP_DELAYED;
    step->due_ms = t->now_ms + delay_ms;
    t->changed = true;
    JsonMember event[] = {
        {"kind", json_string(step->kind)},
        {"step", json_integer(step->number)},
        {"attempt", json_integer(step->attempt)},
        {"delay_ms", json_integer(delay_ms)},
        {"error", json_pack("{ss ss}", "code", failure->code, "message", failure->message)},
    };
    log_event(t, credited_run(t, run), "step.retrying", JSON_FROM(event));
}

void transition_outcome(Transition *t, const Envelope *job, const Outcome *outcome) {
    Run *run = ledger_run(t->ledger, job->run);
    Step *step = run ? run_step(run, job->step) : NULL;
    if (!step || step->phase != STEP_SENT || step->attempt != job->attempt) {
        return;
    }
    step->starts += !outcome->unstarted;
    const Failure *failure = &outcome->failure;
    if (!failure->transient || failure->retry_after_ms > LONGEST_RETRY_AFTER_MS) {
        end_step(t, run, step, outcome);
    } else if (step->cancelling && text_empty(step->worker)) {
        end_step(t, run, step, &CANCELLED);
    } else if (step->starts < step->max_starts) {
        retry(t, run, step, failure);
    } else {
        Outcome last = *outcome;
        last.failure.message = arena_printf(t->arena, "%s (gave up after %" PRId64 " attempts)",
                                            failure->message, step->starts);
        end_step(t, run, step, &last);
    }
}

/* The oldest writing step holds the lease until it ends. */
static int64_t leading_ticket(const Ledger *ledger) {
    int64_t ticket = INT64_MAX;
    EACH (run, ledger->runs) {
        EACH (step, run->steps) {
            ticket = step->ticket ? min_int(ticket, step->ticket) : ticket;
        }
    }
    return ticket;
}

void steps_send_ready(Transition *t) {
    int64_t ticket = leading_ticket(t->ledger);
    EACH (run, t->ledger->runs) {
        EACH (step, run->steps) {
            if ((step->phase == STEP_HELD && step->ticket == ticket) ||
                (step->phase == STEP_DELAYED && step->due_ms <= t->now_ms)) {
                dispatch(t, run, step);
            }
        }
    }
}
