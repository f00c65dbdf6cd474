/* Jobs that were given up on, and the reopening of the runs that failed of them. */
#include "services/scheduler/engine/transition_parts.h"

#include <inttypes.h>

static bool is_restartable(const Transition *t, const Run *run) {
    const Workflow *workflow = catalog_workflow(t->catalog, run->workflow);
    return workflow && workflow->restartable;
}

/* A step whose outcome the run has yet to hear goes back among those under way. */
static Run as_it_stands(Transition *t, const Run *run, size_t position) {
    Run copy = *run;
    copy.remains = S("");
    copy.steps.capacity = 0; /* so that a push makes a copy */
    for (const AgendaItem *item = &t->agenda.items[position];
         item < t->agenda.items + t->agenda.count; item++) {
        if (item->step && text_equal(item->run, run->id)) {
            *ARRAY_PUSH(t->arena, &copy.steps) = *item->step;
        }
    }
    return copy;
}

void remains_keep(Transition *t, size_t position) {
    const AgendaItem *item = &t->agenda.items[position];
    const Run *run = ledger_run(t->ledger, item->run);
    Run *head = family_head(t->ledger, run);
    if (run->ending || is_restartable(t, head)) {
        return;
    }
    Remains remains = {
        .run = run->id, .step = item->step->number, .died_ms = t->now_ms, .head = t->session->head};
    EACH (member, t->ledger->runs) {
        if (family_head(t->ledger, member) == head) {
            *ARRAY_PUSH(t->arena, &remains.ledger.runs) = as_it_stands(t, member, position);
        }
    }
    head->remains = wire_encode_in(t->arena, &WIRE_REMAINS, &remains);
}

void remains_bury(Transition *t, const Run *run) {
    bool failed = !text_empty(run->failure.code) && !text_equal(run->failure.code, ERR_CANCELLED);
    Remains *remains = failed && run->remains.len
                           ? wire_decode(t->arena, &WIRE_REMAINS, run->remains, IGNORE_ERROR)
                           : NULL;
    if (remains) {
        remains->last_head = t->session->head;
        remains->ledger.runs.items[0].last_number = run->last_number; /* it may have a sequel */
        *ARRAY_PUSH(t->arena, &t->dead_jobs) = (DeadJob){run->id, remains};
    }
}

static bool may_go_on(const Transition *t, const Remains *remains, const Run *run, Error *err) {
    const Workflow *workflow = catalog_workflow(t->catalog, run->workflow);
    if (!workflow || run->version > workflow->version) {
        return fail(err, ERR_INVALID, "it needs a newer scheduler");
    }
    if (ledger_run(t->ledger, run->id)) {
        return fail(err, ERR_INVALID, "it is running");
    }
    if (workflow->restartable) {
        return true;
    }
    if (workflow->lane && (!lane_is_free(t, workflow) || t->session->head != remains->last_head)) {
        return fail(err, ERR_INVALID, "its session has gone on to another turn");
    }
    EACH (step, run->steps) {
        if (*step->worker && !text_equal(step->worker, t->session->sandbox.driver)) {
            return fail(err, ERR_INVALID, "its sandbox has moved to another driver");
        }
    }
    return true;
}

bool transition_may_reopen(const Transition *t, const Remains *remains, Error *err) {
    EACH (run, remains->ledger.runs) {
        if (!may_go_on(t, remains, run, err)) {
            return false;
        }
    }
    return !t->session->archived || fail(err, ERR_INVALID, "its session has been archived");
}

/* A new id keeps its steps apart from those that a driver has journaled. */
static void restart_child(Transition *t, Run *parent, const Run *child) {
    const char *id = arena_printf(t->arena, "%s-%" PRId64, parent->id, ++parent->last_number);
    strings_add(t->arena, &parent->children, id);
    runs_enqueue(t, (QueuedRun){id, parent->id, child->workflow});
}

static void revive(Transition *t, const Remains *remains, Run run) {
    EACH (timer, run.timers) {
        timer->due_ms += t->now_ms - remains->died_ms;
    }
    EACH (step, run.steps) {
        step->ticket = step->ticket ? ++t->ledger->last_ticket : 0;
        step->phase = step->ticket ? STEP_HELD : STEP_DELAYED;
        step->due_ms = t->now_ms;
        step->earlier_attempts = step->attempt++;
        step->starts = 0;
        step->outage = (Outage){0};
    }
    run.children = (Strings){0};
    run.waiting = false;
    Run *revived = ARRAY_PUSH(t->arena, &t->ledger->runs);
    *revived = run;
    revived->questions = (__typeof__(run.questions)){0};
    EACH (question, run.questions) {
        questions_add(t, revived, *question);
    }
    RunUpdate *update = run_update(t, (QueuedRun){run.id, run.parent, run.workflow});
    update->status = "running";
    update->started_ms = t->now_ms;
}

void remains_reopen(Transition *t, const InputRow *input) {
    Error err;
    const Remains *remains = wire_decode(t->arena, &WIRE_REMAINS, input->body, &err);
    if (!remains || !transition_may_reopen(t, remains, &err)) {
        log_event(t, input->run, "run.not_reopened", json_pack("{ss}", "reason", err.message));
        return;
    }
    /* Parents come before their children. */
    EACH (run, remains->ledger.runs) {
        Run *parent = ledger_run(t->ledger, run->parent);
        if (parent && is_restartable(t, run)) {
            restart_child(t, parent, run);
        } else if (parent) {
            strings_add(t->arena, &parent->children, run->id);
            revive(t, remains, *run);
        } else if (!*run->parent) {
            revive(t, remains, *run);
            /* What it said while failing is left aside. */
            bool speaks = catalog_workflow(t->catalog, run->workflow)->lane != NULL;
            t->session->head = speaks ? remains->head : t->session->head;
        }
    }
    log_event(t, input->run, "run.reopened", json_pack("{ss}", "by", input->created_by));
}
