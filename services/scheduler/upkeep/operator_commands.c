/* Audits and applies the commands that operators give in redis-cli, and keeps what they see. */
#include "common/base/log.h"
#include "common/queue/consumer.h"
#include "proto/session/inputs.h"
#include "services/scheduler/store/admin_log.h"
#include "services/scheduler/store/operator_views.h"
#include "services/scheduler/store/runs.h"
#include "services/scheduler/upkeep/upkeep.h"
#include "services/shared/operator.h"

#include <inttypes.h>

#define VIEWS_EVERY_MS SECOND_MS
#define RETRY_PAUSE_MS 200
#define VERDICTS_KEPT 10
#define LOG_EVERY_MS 250

static bool check_cancel(const EngineSpec *spec, OperatorCommand *command, Arena *arena,
                         Error *err) {
    RunRow run;
    if (!run_load(spec->database, command->target, arena, &run, err)) {
        return false;
    }
    if (!run.session) {
        return fail(err, ERR_NOT_FOUND, "there is no such run");
    }
    if (run.finished_ms) {
        return fail(err, ERR_INVALID, "it has finished");
    }
    command->session = run.session;
    return true;
}

/* The engine decides again when it takes the input; this is so that the operator hears why not. */
static bool check_requeue(const EngineSpec *spec, OperatorCommand *command, Arena *arena,
                          Error *err) {
    Transition t = {arena, spec->catalog};
    SessionRecord *record = &t.record;
    if (!dead_letter_load(spec->database, command->target, arena, &record->row.id, &command->input,
                          err)) {
        return false;
    }
    const DeadLetter *dead_letter = wire_decode(arena, &WIRE_DEAD_LETTER, command->input, err);
    if (!dead_letter || !sessions_load(spec->database, (SessionRecords){&record, 1}, arena, err) ||
        !transition_begin(&t, err) || !transition_may_reopen(&t, dead_letter, err)) {
        return false;
    }
    command->target = dead_letter->open_runs.runs.items[0].id;
    command->session = record->row.id;
    return true;
}

/* Fills in what applying the command takes. The error is transient only if it could not tell. */
static bool check(const EngineSpec *spec, OperatorCommand *command, Arena *arena, Error *err) {
    if (text_equal(command->action, "pause") || text_equal(command->action, "drain")) {
        command->switch_on = command->target;
        return true;
    }
    if (text_equal(command->action, "resume")) {
        command->switch_off = command->target;
        return true;
    }
    if (text_equal(command->action, INPUT_ROW_CANCEL)) {
        return check_cancel(spec, command, arena, err);
    }
    if (text_equal(command->action, INPUT_ROW_REQUEUE)) {
        return check_requeue(spec, command, arena, err);
    }
    return fail(err, ERR_INVALID, "there is no such command");
}

static void tell_verdict(Redis *redis, const OperatorCommand *command, const char *refusal) {
    SCOPED(Arena) arena = {0};
    Timestamp now = clock_format(clock_now_ms());
    const char *verdict =
        arena_printf(&arena, "%s: %s %s%s%s", *refusal ? "refused" : "applied", command->action,
                     command->target, *refusal ? ": " : "", refusal);
    log_info("an operator's command was %s", verdict);
    Slice line = slice_of(arena_printf(&arena, "%s %s", now.text, verdict));
    redis_send(redis, SLICES(S("LPUSH"), S(VERDICTS_LIST), line));
    redis_send(redis, SLICES(S("LTRIM"), S(VERDICTS_LIST), S("0"), SLICE_INT(VERDICTS_KEPT - 1)));
}

static bool obey(const EngineSpec *spec, const Envelope *entry, Error *err) {
    SCOPED(Arena) arena = {0};
    OperatorCommand command = {.action = entry->kind, arena_text(&arena, entry->body)};
    command.id =
        arena_printf(&arena, "%" PRId64 " %s %s", entry->step, command.action, command.target);
    AdminHead head;
    bool obeyed = false;
    if (!admin_head_read(spec->database, &arena, &head, err) ||
        !command_was_logged(spec->database, command.id, &obeyed, err)) {
        return false;
    }
    if (obeyed) {
        return true;
    }
    bool allowed = check(spec, &command, &arena, err);
    const char *refusal = allowed ? "" : arena_text(&arena, slice_of(err->message));
    if ((!allowed && (err->transient || fiber_cancelled())) ||
        !command_commit(spec->database, &spec->key, &command, &head, refusal, err)) {
        return false;
    }
    if (command.session) {
        queue_wake(spec->queue, command.session);
    }
    operator_views_refresh(spec->database, spec->queue, IGNORE_ERROR);
    tell_verdict(spec->queue->redis, &command, refusal);
    return true;
}

static bool is_well_formed(const Envelope *entry) {
    return entry->step && slice_is_word(slice_of(entry->kind), "") && entry->body.len &&
           slice_is_word(entry->body, "_-");
}

static void take_commands(void *arg) {
    const EngineSpec *spec = arg;
    OWNED(Consumer) control = consumer_open(spec->queue, CONTROL_STREAM, spec->name);
    while (!fiber_cancelled()) {
        Deliveries deliveries = consumer_read(control, 1);
        EACH (delivery, deliveries) {
            Error err = {.message = "it was not made by one of the outboard_ functions"};
            if (is_well_formed(&delivery->envelope) && obey(spec, &delivery->envelope, &err)) {
                queue_settle(spec->queue, delivery);
            } else if (err.transient || fiber_cancelled()) {
                fiber_sleep(RETRY_PAUSE_MS, IGNORE_ERROR);
                consumer_rewind(control);
            } else {
                log_error("dropped an operator's command: %s", err.message);
                queue_settle(spec->queue, delivery);
            }
        }
    }
}

static void keep_views(void *arg) {
    const EngineSpec *spec = arg;
    do {
        Error err;
        if (!operator_views_refresh(spec->database, spec->queue, &err)) {
            log_failure(&err, "cannot refresh what operators see");
        }
    } while (fiber_sleep(VIEWS_EVERY_MS, IGNORE_ERROR));
}

static void keep_admin_log(void *arg) {
    const EngineSpec *spec = arg;
    bool done = false;
    do {
        Error err;
        done = admin_log_catch_up(spec->database, &spec->key, &err);
        if (!done) {
            log_failure(&err, "cannot log admins' actions");
        }
    } while (fiber_sleep(done ? LOG_EVERY_MS : SECOND_MS, IGNORE_ERROR));
}

void operator_commands_start(FiberGroup *fibers, EngineSpec *spec) {
    group_spawn(fibers, take_commands, spec);
    group_spawn(fibers, keep_views, spec);
    group_spawn(fibers, keep_admin_log, spec);
}
