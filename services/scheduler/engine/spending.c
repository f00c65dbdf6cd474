/* What model calls cost is stored in the commit that takes their outcome, and charged to the turn.
 */
#include "services/scheduler/engine/transition_parts.h"

#include <inttypes.h>

#define UNKNOWN_MODEL "unknown"

/* A worker died with this attempt. If it was calling a model, that cost an unknown amount. */
static void record_loss(Transition *t, const Run *run, const Step *step) {
    const JobType *job = catalog_job(t->catalog, step->kind);
    const ModelRequest *request =
        job->request == JOB_MODEL_CALL.request
            ? wire_decode(t->arena, job->request, step->request, IGNORE_ERROR)
            : NULL;
    if (!request) {
        return;
    }
    *ARRAY_PUSH(t->arena, &t->spendings) = (Spending){
        .id =
            arena_printf(t->arena, "%s:%" PRId64 ":%" PRId64, run->id, step->number, step->attempt),
        .model = *request->model ? request->model : UNKNOWN_MODEL,
        .purpose = request->purpose,
        .usage.unpriced = true,
        .ended_ms = t->now_ms,
        .error_code = ERR_LOST,
    };
}

void spending_record(Transition *t, const Run *run, const Step *step, const Outcome *outcome) {
    if (text_equal(outcome->failure.code, ERR_LOST) && !outcome->unstarted) {
        record_loss(t, run, step);
    }
    const Bill *bill = wire_decode(t->arena, &WIRE_BILL, outcome->bill, IGNORE_ERROR);
    if (!bill) {
        return;
    }
    Turn *turn = &t->session->current;
    EACH (call, bill->calls) {
        *ARRAY_PUSH(t->arena, &t->spendings) = *call;
        if (!catalog_workflow(t->catalog, run->workflow)->background) {
            turn->spent.tokens += usage_tokens(&call->usage);
            turn->spent.cost_micros += call->usage.cost_micros;
            turn->unpriced |= call->usage.unpriced;
        }
    }
}
