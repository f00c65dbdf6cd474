/* The last resort for a session that no scheduler can advance. */
#include "services/scheduler/transition/transition_parts.h"

#include "services/scheduler/transition/transition.h"

/* During an upgrade, a newer scheduler has had many chances to take it by then. */
#define STUCK_AFTER_MS (10 * SECOND_MS)

bool transition_is_stuck(const Transition *t) {
    EACH (input, t->record.inputs) {
        if (text_equal(input->kind, INPUT_ROW_CANCEL) &&
            t->now_ms - input->created_ms >= STUCK_AFTER_MS) {
            return true;
        }
    }
    return false;
}

static bool is_to_be_cancelled(const Transition *t, const char *run) {
    EACH (input, t->record.inputs) {
        if (text_equal(input->kind, INPUT_ROW_CANCEL) && text_equal(input->run, run)) {
            return true;
        }
    }
    return false;
}

static void end_run(Transition *t, QueuedRun run, const char *message) {
    RunUpdate *update = run_update(t, run);
    bool cancelled = is_to_be_cancelled(t, run.id);
    update->status = cancelled ? "cancelled" : "failed";
    update->failure = (Failure){cancelled ? ERR_CANCELLED : ERR_INTERNAL, message};
    update->finished_ms = t->now_ms;
    t->log.run_ended = true;
    const Workflow *workflow = catalog_workflow(t->catalog, run.workflow);
    if (!workflow || !workflow->quiet) {
        log_event(t, run.id, "run.finished",
                  json_pack("{ss sn s{ss so}}", "status", update->status, "result", "error", "code",
                            update->failure.code, "message", json_text(slice_of(message))));
    }
}

static void recall_steps(Transition *t, const Run *run) {
    EACH (step, run->steps) {
        const JobType *job = catalog_job(t->catalog, step->kind);
        if (job && step->phase == STEP_SENT) {
            *ARRAY_PUSH(t->arena, &t->dispatches) = (Dispatch){
                .job = step_envelope(t->record.row.id, run, step),
                .stream = step_stream(step, job, t->arena),
                .owned = !text_empty(step->worker),
                .cancel = true,
            };
        }
    }
}

void transition_abandon(Transition *t, QueuedRuns unfinished, const char *cause) {
    SessionRow *row = &t->record.row;
    const char *message = arena_printf(t->arena, "the session could not go on: %s", cause);
    const OpenRuns *stored = wire_decode(t->arena, &WIRE_OPEN_RUNS, row->open_runs, IGNORE_ERROR);
    SessionState *session = session_decode(t->arena, row->state, IGNORE_ERROR);
    t->open_runs = wire_decode(t->arena, &WIRE_OPEN_RUNS, S(""), IGNORE_ERROR);
    t->keyring = wire_decode(t->arena, &WIRE_KEYRING, S(""), IGNORE_ERROR);
    t->session =
        session ? session : wire_decode(t->arena, &WIRE_SESSION_STATE, S(""), IGNORE_ERROR);
    if (stored) {
        t->open_runs->last_ticket = stored->last_ticket;
        EACH (run, stored->runs) {
            recall_steps(t, run);
        }
    }
    /* The table of runs is believed rather than the open runs, which may be damaged. */
    EACH (run, unfinished) {
        end_run(t, *run, message);
    }
    t->record.queued.count = 0;
    t->next_wake_ms = INT64_MAX;
    t->changed = true;
    if (session) {
        t->reservation = reservation_of(session, false);
        t->reservation_changed = true;
    }
    row->due_ms = 0;
    row->open_runs = wire_encode_in(t->arena, &WIRE_OPEN_RUNS, t->open_runs);
}
