/* What model calls cost is stored in the commit that takes their outcome, and charged to the turn.
 */
#include "services/scheduler/engine/transition_parts.h"

#include <inttypes.h>

#define UNKNOWN_MODEL "unknown"

void spending_record(Transition *t, const Run *run, const Outcome *outcome) {
    const Bill *bill = wire_decode(t->arena, &WIRE_BILL, outcome->bill, IGNORE_ERROR);
    if (!bill) {
        return;
    }
    Turn *turn = &t->session->current;
    EACH (call, bill->calls) {
        *ARRAY_PUSH(t->arena, &t->spendings) = *call;
        t->changed = true;
        if (run && !catalog_workflow(t->catalog, run->workflow)->background) {
            turn->spent.tokens += usage_tokens(&call->usage);
            turn->spent.cost_micros += call->usage.cost_micros;
            turn->unpriced |= call->usage.unpriced;
        }
    }
}

void spending_record_loss(Transition *t, const Run *run, const Step *step) {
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
