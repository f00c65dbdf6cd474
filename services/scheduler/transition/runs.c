/* A run's life within a transition: queued, started, advanced, ending, ended. */
#include "common/wire/from_json.h"
#include "proto/messages/tasks.h"
#include "services/scheduler/transition/transition_parts.h"

#include <inttypes.h>

static const Failure CANCELLED = {ERR_CANCELLED, "the run was cancelled"};

static const Workflow *workflow_named(const Transition *t, const char *name) {
    const Workflow *workflow = catalog_workflow(t->catalog, name);
    REQUIRE(workflow);
    return workflow;
}

Run *family_head(const OpenRuns *open_runs, const Run *run) {
    Run *head = open_runs_find(open_runs, run->id);
    while (!text_empty(head->parent)) {
        head = open_runs_find(open_runs, head->parent);
    }
    return head;
}

/* A commit writes each run's row once, whatever stages the run went through in it. */
RunUpdate *run_update(Transition *t, QueuedRun run) {
    EACH (update, t->runs) {
        if (text_equal(update->run.id, run.id)) {
            return update;
        }
    }
    RunUpdate *update = ARRAY_PUSH(t->arena, &t->runs);
    update->run = run;
    t->changed = true;
    return update;
}

static json_t *parsed(Slice json) {
    return json.len ? json_parse(json, IGNORE_ERROR) : json_null();
}

static void conclude(Transition *t, QueuedRun run, Slice result, Failure failure) {
    bool failed = !text_empty(failure.code);
    RunUpdate *update = run_update(t, run);
    update->status = !failed                                   ? "succeeded"
                     : text_equal(failure.code, ERR_CANCELLED) ? "cancelled"
                                                               : "failed";
    update->result = result;
    update->failure = failure;
    update->finished_ms = t->now_ms;
    t->log.run_ended = true;
    if (!workflow_named(t, run.workflow)->quiet) {
        json_t *error = failed ? json_pack("{ss so}", "code", failure.code, "message",
                                           json_text(slice_of(failure.message)))
                               : json_null();
        log_event(t, run.id, "run.finished",
                  json_pack("{ss so so}", "status", update->status, "result", parsed(result),
                            "error", error));
    }
    Run *parent = open_runs_find(t->open_runs, run.parent);
    if (!parent) {
        t->session->used_ms =
            workflow_named(t, run.workflow)->background ? t->session->used_ms : t->now_ms;
        return;
    }
    EACH (child, parent->children) {
        if (text_equal(*child, run.id)) {
            ARRAY_REMOVE(&parent->children, child);
            break;
        }
    }
    Failure *kept = arena_alloc(t->arena, sizeof(Failure));
    *kept = failure;
    agenda_add(t, parent->id,
               (Input){INPUT_CHILD, .failure = failed ? kept : NULL, .name = run.workflow,
                       .result = result, .run = run.id});
}

void runs_examine(const Transition *t, QueuedRun *queued) {
    const Workflow *workflow = workflow_named(t, queued->workflow);
    if (queued->lacks_input || (!workflow->steers && !workflow->answers)) {
        return;
    }
    const void *input = wire_decode(t->arena, workflow->input, queued->input, IGNORE_ERROR);
    queued->steers = input && workflow->steers && workflow->steers(input);
    queued->answers = input && workflow->answers ? workflow->answers(input) : "";
}

void runs_enqueue(Transition *t, QueuedRun queued) {
    runs_examine(t, &queued);
    *ARRAY_PUSH(t->arena, &t->record.queued) = queued;
    run_update(t, queued)->status = "queued";
}

static const char *callback_url_of(const Transition *t, const QueuedRun *queued) {
    const Workflow *workflow = workflow_named(t, queued->workflow);
    SCOPED(Arena) arena = {0};
    const void *input = workflow->callback_url
                            ? wire_decode(&arena, workflow->input, queued->input, IGNORE_ERROR)
                            : NULL;
    return input ? arena_text(t->arena, slice_of(workflow->callback_url(input))) : "";
}

/* The time tells it from that of an earlier end, before a requeue. */
static void call_back(Transition *t, const char *run, const char *url) {
    const Workflow *workflow = t->catalog->callback;
    if (!text_empty(url)) {
        runs_enqueue(t,
                     (QueuedRun){arena_printf(t->arena, "%s-%" PRId64, run, t->now_ms), "",
                                 workflow->name,
                                 wire_encode_in(t->arena, workflow->input, &(Callback){run, url})});
    }
}

bool lane_is_free(const Transition *t, const Workflow *workflow) {
    EACH (run, t->open_runs->runs) {
        if (workflow->lane && text_equal(workflow_named(t, run->workflow)->lane, workflow->lane) &&
            !(workflow->overtakes && run_is_parked(t, run))) {
            return false;
        }
    }
    return true;
}

static bool may_join(const Transition *t, const Workflow *workflow, const QueuedRun *queued) {
    if (!queued->steers) {
        return false;
    }
    EACH (run, t->open_runs->runs) {
        if (run->ending && text_equal(workflow_named(t, run->workflow)->lane, workflow->lane)) {
            return false;
        }
    }
    return workflow->admits(t->session);
}

/* Returns the run whose open question this one answers, or NULL. */
static const char *asker_of(const Transition *t, const QueuedRun *queued) {
    Run *asker = NULL;
    return !text_empty(queued->answers) && questions_find(t, queued->answers, &asker) ? asker->id
                                                                                      : NULL;
}

bool runs_start_next(Transition *t) {
    EACH (queued, t->record.queued) {
        const Workflow *workflow = workflow_named(t, queued->workflow);
        const char *asker = asker_of(t, queued);
        if (!asker && !lane_is_free(t, workflow) && !may_join(t, workflow, queued)) {
            continue;
        }
        if (queued->lacks_input) {
            t->needs_inputs = true;
            return false;
        }
        *ARRAY_PUSH(t->arena, &t->open_runs->runs) =
            (Run){queued->id,
                  queued->parent,
                  queued->workflow,
                  workflow->version,
                  .callback_url = callback_url_of(t, queued),
                  .started_ms = t->now_ms};
        RunUpdate *update = run_update(t, *queued);
        update->status = "running";
        update->started_ms = t->now_ms;
        if (!workflow->quiet) {
            log_event(t, queued->id, "run.started", json_pack("{ss}", "kind", workflow->name));
        }
        agenda_add(t, queued->id, (Input){INPUT_START, .result = queued->input, .run = asker});
        ARRAY_REMOVE(&t->record.queued, queued);
        return true;
    }
    return false;
}

// NOLINTBEGIN(misc-no-recursion): only as deep as workflows start children.
static void begin_ending(Transition *t, Run *run, Failure failure) {
    if (run->ending) {
        return;
    }
    t->changed = true;
    run->ending = true;
    run->failure = failure;
    run->timers.count = run->awaited.count = 0;
    questions_withdraw(t, run);
    /* Backwards, since a step or child that had not begun leaves its list at once. */
    for (size_t i = run->steps.count; i-- > 0;) {
        steps_cancel(t, run, &run->steps.items[i]);
    }
    for (size_t i = run->children.count; i-- > 0;) {
        runs_cancel(t, run->children.items[i]);
    }
}

void runs_cancel(Transition *t, const char *id) {
    Run *run = open_runs_find(t->open_runs, id);
    if (run) {
        begin_ending(t, run, CANCELLED);
        return;
    }
    EACH (queued, t->record.queued) {
        if (text_equal(queued->id, id)) {
            t->needs_inputs |= queued->lacks_input;
            const char *url = callback_url_of(t, queued);
            conclude(t, *queued, S(""), CANCELLED);
            ARRAY_REMOVE(&t->record.queued, queued);
            call_back(t, id, url);
            return;
        }
    }
}
// NOLINTEND(misc-no-recursion)

bool runs_close_next(Transition *t) {
    EACH (run, t->open_runs->runs) {
        if (run->ending && run->steps.count == 0 && run->children.count == 0) {
            agenda_add(t, run->id, (Input){INPUT_LAST});
            return true;
        }
    }
    return false;
}

static void set_timer(Transition *t, Run *run, const Effect *effect) {
    EACH (timer, run->timers) {
        if (text_equal(timer->name, effect->name)) {
            *timer = (Timer){effect->name, effect->due_ms};
            return;
        }
    }
    *ARRAY_PUSH(t->arena, &run->timers) = (Timer){effect->name, effect->due_ms};
}

static void apply(Transition *t, Run *run, const Effect *effect) {
    bool starts_something = effect->kind == EFFECT_STEP || effect->kind == EFFECT_TIMER ||
                            effect->kind == EFFECT_CHILD || effect->kind == EFFECT_QUESTION ||
                            effect->kind == EFFECT_AWAIT;
    if (run->ending && starts_something) {
        return;
    }
    switch (effect->kind) {
    case EFFECT_EVENT:
        log_event(t, credited_run(t, run), effect->name, parsed(effect->body));
        break;
    case EFFECT_MESSAGE:
        *ARRAY_PUSH(t->arena, &t->messages) = *effect;
        break;
    case EFFECT_STEP:
        steps_add(t, run, effect);
        break;
    case EFFECT_ABANDON_WAITS:
        retries_abandon(t, effect->run, effect->name);
        break;
    case EFFECT_TIMER:
        set_timer(t, run, effect);
        break;
    case EFFECT_CHILD:
        strings_add(t->arena, &run->children, effect->run);
        runs_enqueue(t, (QueuedRun){effect->run, run->id, effect->name, effect->body});
        break;
    case EFFECT_SEQUEL:
        runs_enqueue(t, (QueuedRun){effect->run, "", effect->name, effect->body});
        break;
    case EFFECT_SNAPSHOT:
        *ARRAY_PUSH(t->arena, &t->snapshots) = *effect->snapshot;
        break;
    case EFFECT_QUESTION:
        questions_add(
            t, run,
            (Question){.number = effect->number, effect->name, effect->approval, effect->body});
        break;
    case EFFECT_ANSWER:
        questions_answer(t, effect->body);
        break;
    case EFFECT_AWAIT:
        strings_add(t->arena, &run->awaited, effect->run);
        t->session->used_ms = t->now_ms;
        break;
    case EFFECT_CALL_ENDED:
        if (t->traced) {
            *ARRAY_PUSH(t->arena, &t->calls) = (CallOfRun){
                run->id, effect->call, run->reopened && effect->call->started_ms < run->started_ms};
        }
        break;
    case EFFECT_END:
        run->result = effect->body.len ? effect->body : run->result;
        begin_ending(t, run, effect->failure);
        break;
    }
}

void runs_take_end(Transition *t, const char *id) {
    EACH (run, t->open_runs->runs) {
        EACH (awaited, run->awaited) {
            if (text_equal(*awaited, id)) {
                agenda_add(t, run->id, (Input){INPUT_AWAITED, .run = id});
                ARRAY_REMOVE(&run->awaited, awaited);
                return;
            }
        }
    }
}

bool runs_in_use(const Transition *t, const Run *besides) {
    EACH (run, t->open_runs->runs) {
        if (run != besides && text_empty(run->parent) &&
            !workflow_named(t, run->workflow)->background && !run_is_idle(t, run)) {
            return true;
        }
    }
    return false;
}

void runs_stall(Transition *t, const Run *run, const Step *step) {
    if (!workflow_named(t, family_head(t->open_runs, run)->workflow)->background) {
        t->session->used_ms = t->now_ms;
    }
    if (workflow_named(t, run->workflow)->hears_stalls) {
        agenda_add(t, run->id,
                   (Input){INPUT_STALLED, .job = catalog_job(t->catalog, step->kind),
                           .number = step->number});
    }
}

static void close_run(Transition *t, Run *run) {
    dead_letter_store(t, run);
    QueuedRun ended = {run->id, run->parent, run->workflow};
    RunUpdate *update = run_update(t, ended);
    update->ran_from_ms = run->started_ms;
    update->reopened = run->reopened;
    conclude(t, ended, run->result, run->failure);
    call_back(t, run->id, run->callback_url);
    ARRAY_REMOVE(&t->open_runs->runs, run);
}

void runs_break(Transition *t, const AgendaItem *item, const char *cause) {
    Run *run = open_runs_find(t->open_runs, item->run);
    if (!run) {
        return;
    }
    begin_ending(t, run, (Failure){ERR_INTERNAL, arena_text(t->arena, slice_of(cause))});
    if (item->input.kind == INPUT_LAST) {
        close_run(t, run);
    }
}

void runs_advance(Transition *t, const AgendaItem *item) {
    Run *run = open_runs_find(t->open_runs, item->run);
    if (!run) {
        return;
    }
    Error err;
    const Workflow *workflow = workflow_named(t, run->workflow);
    Input input = item->input;
    if (input.kind == INPUT_START) {
        input.value = wire_decode(t->arena, workflow->input, input.result, &err);
    }
    if (input.kind == INPUT_CHILD && workflow_named(t, input.name)->result) {
        input.value = wire_from_json(t->arena, workflow_named(t, input.name)->result, input.result);
    }
    void *state = wire_decode(t->arena, workflow->state, run->state, &err);
    if (!state || (input.kind == INPUT_START && !input.value)) {
        error_wrap(&err, "the run's stored state is damaged");
        runs_break(t, item, err.message);
        return;
    }
    Flow flow = {
        .arena = t->arena,
        .now_ms = t->now_ms,
        .run_id = run->id,
        .session_number = t->record.row.number,
        .session = t->session,
        .keyring = t->keyring,
        .policy = t->policy,
        .has_memories = t->record.row.has_memories,
        .has_mcp_servers = t->record.row.has_mcp_servers && !t->session->untrusted,
        .ending = run->ending,
        .is_child = !text_empty(run->parent),
        .cancelled = text_equal(run->failure.code, ERR_CANCELLED),
        .others_at_work = runs_in_use(t, family_head(t->open_runs, run)),
        .last_number = run->last_number,
    };
    workflow->advance(&flow, state, &input);
    run->version = workflow->version;
    run->state = wire_encode_in(t->arena, workflow->state, state);
    run->last_number = flow.last_number;
    EACH (effect, flow.effects) {
        apply(t, run, effect);
    }
    if (input.kind == INPUT_LAST) {
        close_run(t, run);
    }
}
