#include "services/scheduler/transition/transition_parts.h"

#include "proto/api/preview.h"
#include "services/scheduler/transition/transition.h"
#include "services/shared/repo.h"

/* Far above real use: it stops workflows that signal each other for ever. */
#define AGENDA_MAX 10000
#define EXCERPT_MAX_BYTES 300

void log_event(Transition *t, const char *run, const char *type, json_t *data) {
    SessionRow *row = &t->record.row;
    LiveEvent event = live_event(t->arena, ++row->log_seq, type, t->now_ms, run, data);
    Digest mac = chain_link(t->key, row->id, event.seq, row->log_mac, event.json);
    row->log_mac = arena_copy(t->arena, digest_slice(&mac));
    *ARRAY_PUSH(t->arena, &t->log.events) = event;
    *ARRAY_PUSH(t->arena, &t->macs) = mac;
}

const char *credited_run(const Transition *t, const Run *run) {
    while (*run->parent && catalog_workflow(t->catalog, run->workflow)->quiet) {
        run = open_runs_find(t->open_runs, run->parent);
    }
    return run->id;
}

AgendaItem *agenda_add(Transition *t, const char *run, Input input) {
    AgendaItem *item = ARRAY_PUSH(t->arena, &t->agenda);
    *item = (AgendaItem){run, input};
    t->changed = true;
    return item;
}

static bool check_known(const Transition *t, const char *name, int64_t version, Error *err) {
    const Workflow *workflow = catalog_workflow(t->catalog, name);
    if (!workflow || version > workflow->version) {
        return fail(err, ERR_INVALID, "a run of the workflow \"%s\" needs a newer scheduler", name);
    }
    return true;
}

/* A repository names its own submodules, so their rules do not count. */
static bool rule_applies(const NetworkRule *rule, const SessionState *session) {
    EACH (checkout, session->checkouts) {
        if (!checkout->submodule && repo_pattern_matches(rule->repo, checkout->repo)) {
            return true;
        }
    }
    return text_empty(rule->repo);
}

static void take_network_rules(Transition *t, NetworkRules rules) {
    NetworkPolicy *policy = &t->session->network;
    Strings ruled = {0};
    EACH (rule, rules) {
        if (rule_applies(rule, t->session)) {
            strings_add(t->arena, &ruled, rule->host);
        }
    }
    if (!text_equal(hosts_text(ruled, t->arena), hosts_text(policy->ruled, t->arena))) {
        policy->ruled = ruled;
        policy->revision++;
        t->changed = true;
    }
}

/* Parents come before their children, which also rules out a circle. */
static bool check_family(const Transition *t, const Run *run, Error *err) {
    const Run *parent = open_runs_find(t->open_runs, run->parent);
    bool placed = *run->parent ? parent && parent < run : !parent;
    if (!placed || open_runs_find(t->open_runs, run->id) != run) {
        return fail(err, ERR_INVALID, "the record of the run %s is damaged", run->id);
    }
    return true;
}

bool transition_begin(Transition *t, Error *err) {
    t->session = session_decode(t->arena, t->record.row.state, err);
    t->open_runs =
        t->session ? wire_decode(t->arena, &WIRE_OPEN_RUNS, t->record.row.open_runs, err) : NULL;
    t->keyring =
        t->open_runs ? wire_decode(t->arena, &WIRE_KEYRING, t->record.row.keyring, err) : NULL;
    if (!t->keyring) {
        return false;
    }
    EACH (queued, t->record.queued) {
        if (!check_known(t, queued->workflow, 0, err)) {
            return false;
        }
        if (*queued->parent && !open_runs_find(t->open_runs, queued->parent)) {
            return fail(err, ERR_INVALID, "the run %s has lost its parent", queued->id);
        }
        runs_examine(t, queued);
    }
    EACH (run, t->open_runs->runs) {
        if (!check_known(t, run->workflow, run->version, err) || !check_family(t, run, err)) {
            return false;
        }
        EACH (step, run->steps) {
            if (!catalog_job(t->catalog, step->kind)) {
                return fail(err, ERR_INVALID, "a %s step needs a newer scheduler", step->kind);
            }
        }
    }
    if (t->record.network_rules) {
        take_network_rules(t, *t->record.network_rules);
    }
    t->reservation = reservation_of(t->session, runs_in_use(t, NULL));
    return true;
}

static void announce_created(Transition *t, const InputRow *input) {
    const SessionState *session = t->session;
    const Checkpoint *origin = session->sandbox.checkpoints.items;
    JsonMember event[] = {
        {"repo", json_text_or_null(session_root(session)->repo)},
        {"publish", json_string(session->publish)},
        {"policy", session_policy_json(&session->policy)},
        {"network", network_policy_json(&session->network)},
        {"snapshot_id", json_text_or_null(session->sandbox.checkpoints.count ? origin->id : NULL)},
        {"by", json_string(input->created_by)},
    };
    log_event(t, NULL, "session.created", JSON_FROM(event));
}

static json_t *excerpt_of(const Transition *t, const QueuedRun *queued) {
    const Workflow *workflow = catalog_workflow(t->catalog, queued->workflow);
    SCOPED(Arena) arena = {0};
    const void *input = workflow->request
                            ? wire_decode(&arena, workflow->input, queued->input, IGNORE_ERROR)
                            : NULL;
    return input ? json_text(utf8_head_of_words(workflow->request(input), EXCERPT_MAX_BYTES))
                 : NULL;
}

static void announce_queued(Transition *t, const InputRow *input) {
    EACH (queued, t->record.queued) {
        if (text_equal(queued->id, input->run) &&
            !catalog_workflow(t->catalog, queued->workflow)->quiet) {
            log_event(t, queued->id, "run.queued",
                      json_pack("{ss ss so*}", "kind", queued->workflow, "by", input->created_by,
                                "excerpt", excerpt_of(t, queued)));
        }
    }
}

static void note_use(Transition *t, const InputRow *input) {
    SessionState *session = t->session;
    const DirectUse *use = wire_decode(t->arena, &WIRE_DIRECT_USE, input->body, IGNORE_ERROR);
    json_t *data = use ? json_parse(use->data, IGNORE_ERROR) : NULL;
    if (!data) {
        return;
    }
    json_object_set_new(data, "by", json_string(input->created_by));
    log_event(t, NULL, use->event, data);
    session->sandbox.unsaved |= use->writes && text_equal(session->sandbox.state, SANDBOX_RUNNING);
    if (use->port && !preview_port_listed(session->ports, SLICE_INT(use->port))) {
        if (session->ports.count >= PREVIEW_PORTS_MAX) {
            ARRAY_REMOVE(&session->ports, session->ports.items);
        }
        strings_add(t->arena, &session->ports, arena_text(t->arena, SLICE_INT(use->port)));
    }
}

static void take_input(Transition *t, const InputRow *input) {
    t->changed = true;
    if (text_equal(input->kind, INPUT_ROW_CREATED)) {
        announce_created(t, input);
    } else if (text_equal(input->kind, INPUT_ROW_QUEUED)) {
        announce_queued(t, input);
    } else if (text_equal(input->kind, INPUT_ROW_CANCEL)) {
        const Run *run = open_runs_find(t->open_runs, input->run);
        if (run && !run->ending && !catalog_workflow(t->catalog, run->workflow)->quiet) {
            log_event(t, run->id, "run.cancelling", json_pack("{ss}", "by", input->created_by));
        }
        runs_cancel(t, input->run);
    } else if (text_equal(input->kind, INPUT_ROW_REQUEUE)) {
        dead_letter_requeue(t, input);
    } else if (text_equal(input->kind, INPUT_ROW_USE)) {
        note_use(t, input);
    } else if (text_equal(input->kind, INPUT_ROW_ANSWER)) {
        questions_answer(t, input->body);
    } else if (text_equal(input->kind, INPUT_ROW_ENDED)) {
        runs_take_end(t, input->run);
    }
}

static bool fire_next_timer(Transition *t) {
    EACH (run, t->open_runs->runs) {
        EACH (timer, run->timers) {
            if (!timer->left_ms && timer->due_ms <= t->now_ms) {
                agenda_add(t, run->id, (Input){INPUT_TIMER, .name = timer->name});
                ARRAY_REMOVE(&run->timers, timer);
                return true;
            }
        }
    }
    return false;
}

/* A due time that is too early costs only a look, while changing it costs index writes. */
static int64_t next_due_ms(const Transition *t) {
    int64_t due_ms = t->next_wake_ms;
    int64_t stored_ms = t->record.row.due_ms;
    EACH (run, t->open_runs->runs) {
        EACH (step, run->steps) {
            if (step->phase == STEP_SENT) {
                due_ms =
                    min_int(due_ms, stored_ms ? min_int(stored_ms, step->due_ms) : step->due_ms);
            }
        }
    }
    return due_ms == INT64_MAX ? 0 : due_ms;
}

void transition_finish(Transition *t) {
    EACH (input, t->record.inputs) {
        take_input(t, input);
    }
    for (size_t next = 0; next < t->agenda.count || runs_close_next(t) || fire_next_timer(t) ||
                          runs_start_next(t) || retries_end_next_wait(t);
         next++) {
        AgendaItem item = t->agenda.items[next];
        if (item.given_up) {
            dead_letter_keep(t, next);
        }
        if (next < AGENDA_MAX) {
            runs_advance(t, &item);
        } else {
            runs_break(t, &item, "the session's workflows do not come to rest");
        }
    }
    steps_send_ready(t);
    questions_settle(t);
    t->next_wake_ms = open_runs_next_wake_ms(t->open_runs);
    Reservation before = t->reservation;
    t->reservation = reservation_of(t->session, runs_in_use(t, NULL));
    /* Writing it whenever a run starts or ends also tells each system run from the last. */
    t->reservation_changed = (before.held || t->reservation.held) &&
                             (t->runs.count || !reservation_equal(&before, &t->reservation));
    SessionRow *row = &t->record.row;
    row->due_ms = next_due_ms(t);
    row->state = wire_encode_in(t->arena, &WIRE_SESSION_STATE, t->session);
    row->open_runs = wire_encode_in(t->arena, &WIRE_OPEN_RUNS, t->open_runs);
}

/* Events that a driver reports, which may arrive any number of times. */

/* Each run of a sandbox is one source, and only those of late can still be reporting. */
#define SOURCES_KEPT 8

void transition_report(Transition *t, const Report *report) {
    SessionState *session = t->session;
    EACH (mark, session->reports) {
        if (text_equal(mark->source, report->mark.source)) {
            if (mark->number >= report->mark.number) {
                return;
            }
            ARRAY_REMOVE(&session->reports, mark);
            break;
        }
    }
    if (session->reports.count >= SOURCES_KEPT) {
        ARRAY_REMOVE(&session->reports, session->reports.items);
    }
    *ARRAY_PUSH(t->arena, &session->reports) = report->mark;
    t->changed = true;
    EACH (event, report->events) {
        OWNED(json_t) data = json_parse(event->data, IGNORE_ERROR);
        if (json_is_object(data)) {
            log_event(t, NULL, event->type, STEAL(data));
        }
    }
}
