#include "services/scheduler/operators/control.h"

#include "common/base/log.h"
#include "common/queue/consumer.h"
#include "proto/session/inputs.h"
#include "services/scheduler/audit/admin_log.h"
#include "services/scheduler/operators/board.h"
#include "services/scheduler/store/sessions.h"
#include "services/shared/operator.h"

#include <inttypes.h>

#define BOARD_EVERY_MS SECOND_MS
#define RETRY_PAUSE_MS 200
#define VERDICTS_KEPT 10
#define OPERATOR "operator"

/* A command, and what applying it takes. */
typedef struct {
    const EngineSpec *spec;
    Arena *arena;
    const char *id;
    const char *action;
    const char *target;
    const char *switch_on;
    const char *switch_off;
    const char *session; /* to get an input of the action's kind; else NULL */
    Slice input;
} OperatorCommand;

/* These fail with a transient error only if they could not find out. */
typedef bool CommandCheck(OperatorCommand *command, Error *err);

static bool check_switch_on(OperatorCommand *command, Error *err) {
    command->switch_on = command->target;
    return true;
}

static bool check_resume(OperatorCommand *command, Error *err) {
    command->switch_off = command->target;
    return true;
}

static bool check_cancel(OperatorCommand *command, Error *err) {
    OWNED(PGresult) run = pg_query(command->spec->database,
                                   "SELECT finished_at IS NULL, session_id FROM runs WHERE id = $1",
                                   PG_PARAMS(pg_text(command->target)), err);
    if (PQntuples(run) == 0) {
        return run && fail(err, ERR_NOT_FOUND, "there is no such run");
    }
    PgRow row = {run};
    if (!pg_next_bool(&row)) {
        return fail(err, ERR_INVALID, "it has finished");
    }
    command->session = arena_text(command->arena, pg_next_bytes(&row));
    return true;
}

/* The engine decides again when it takes the input; this is so that the operator hears why not. */
static bool check_requeue(OperatorCommand *command, Error *err) {
    PgPool *database = command->spec->database;
    OWNED(PGresult) dead = pg_query(
        database, "SELECT session_id, remains FROM dead_jobs WHERE run_id = split_part($1, '-', 1)",
        PG_PARAMS(pg_text(command->target)), err);
    if (PQntuples(dead) == 0) {
        return dead && fail(err, ERR_NOT_FOUND, "it has no dead job");
    }
    PgRow row = {dead};
    Transition t = {command->arena, command->spec->catalog};
    t.record.row.id = arena_text(t.arena, pg_next_bytes(&row));
    command->input = arena_copy(t.arena, pg_next_bytes(&row));
    const DeadLetter *dead_letter = wire_decode(t.arena, &WIRE_DEAD_LETTER, command->input, err);
    SessionRecord *record = &t.record;
    if (!dead_letter || !sessions_load(database, (SessionRecords){&record, 1}, t.arena, err) ||
        !transition_begin(&t, err) || !transition_may_reopen(&t, dead_letter, err)) {
        return false;
    }
    command->target = dead_letter->open_runs.runs.items[0].id;
    command->session = record->row.id;
    return true;
}

static bool check(OperatorCommand *command, Error *err) {
    static const struct {
        const char *action;
        CommandCheck *check;
    } ACTIONS[] = {
        {"pause", check_switch_on},         {"drain", check_switch_on},
        {"resume", check_resume},           {INPUT_ROW_CANCEL, check_cancel},
        {INPUT_ROW_REQUEUE, check_requeue},
    };
    for (size_t i = 0; i < COUNT_OF(ACTIONS); i++) {
        if (text_equal(ACTIONS[i].action, command->action)) {
            return ACTIONS[i].check(command, err);
        }
    }
    return fail(err, ERR_INVALID, "there is no such command");
}

/* Nothing happens unless the event is the next in the chain. */
static const char APPLY[] =
    "WITH logged AS ("
    "  INSERT INTO admin_events (seq, type, payload, key_id, mac, command)"
    "  VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING RETURNING seq"
    "), switched_on AS ("
    "  INSERT INTO switches SELECT $7 FROM logged WHERE $7 IS NOT NULL ON CONFLICT DO NOTHING"
    "), switched_off AS ("
    "  DELETE FROM switches USING logged WHERE name = $8"
    "), asked AS ("
    "  INSERT INTO inputs (session_id, kind, run_id, created_by, body)"
    "  SELECT $9, $10, $11, '" OPERATOR "', $12 FROM logged WHERE $9 IS NOT NULL"
    ") SELECT seq FROM logged";

static bool commit(const OperatorCommand *command, AdminHead *head, const char *refusal,
                   Error *err) {
    const ChainKey *key = &command->spec->key;
    const char *type = arena_printf(command->arena, "operator.%s", command->action);
    json_t *data = json_pack("{ss ss so}", "target", command->target, "by", OPERATOR, "refusal",
                             json_text_or_null(refusal));
    Slice payload = admin_head_advance(head, key, type, clock_now_ms(), data, command->arena);
    OWNED(PGresult) logged = pg_query(
        command->spec->database, APPLY,
        PG_PARAMS(pg_int(head->seq), pg_text(type), pg_bytes(payload), pg_text(key->id),
                  pg_bytes(head->mac), pg_text(command->id), pg_text(command->switch_on),
                  pg_text(command->switch_off), pg_text(command->session), pg_text(command->action),
                  pg_text(command->target), pg_bytes(command->input)),
        err);
    return logged && (PQntuples(logged) || fail_transient(err, ERR_UNAVAILABLE, "it lost a race"));
}

static void tell_verdict(const OperatorCommand *command, const char *refusal) {
    Redis *redis = command->spec->queue->redis;
    Timestamp now = clock_format(clock_now_ms());
    const char *verdict =
        arena_printf(command->arena, "%s: %s %s%s%s", *refusal ? "refused" : "applied",
                     command->action, command->target, *refusal ? ": " : "", refusal);
    log_info("an operator's command was %s", verdict);
    Slice line = slice_of(arena_printf(command->arena, "%s %s", now.text, verdict));
    redis_send(redis, SLICES(S("LPUSH"), S(VERDICTS_LIST), line));
    redis_send(redis, SLICES(S("LTRIM"), S(VERDICTS_LIST), S("0"), SLICE_INT(VERDICTS_KEPT - 1)));
}

static bool obey(const EngineSpec *spec, const Envelope *entry, Error *err) {
    SCOPED(Arena) arena = {0};
    OperatorCommand command = {spec, &arena, .action = entry->kind,
                               arena_text(&arena, entry->body)};
    command.id =
        arena_printf(&arena, "%" PRId64 " %s %s", entry->step, command.action, command.target);
    AdminHead head;
    OWNED(PGresult) obeyed =
        admin_head_read(spec->database, &arena, &head, err)
            ? pg_query(spec->database, "SELECT FROM admin_events WHERE command = $1",
                       PG_PARAMS(pg_text(command.id)), err)
            : NULL;
    if (!obeyed || PQntuples(obeyed)) {
        return obeyed != NULL;
    }
    bool allowed = check(&command, err);
    const char *refusal = allowed ? "" : arena_text(&arena, slice_of(err->message));
    if ((!allowed && (err->transient || fiber_cancelled())) ||
        !commit(&command, &head, refusal, err)) {
        return false;
    }
    if (command.session) {
        queue_wake(spec->queue, command.session);
    }
    board_refresh(spec->database, spec->queue, IGNORE_ERROR);
    tell_verdict(&command, refusal);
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

static void keep_board(void *arg) {
    const EngineSpec *spec = arg;
    do {
        Error err;
        if (!board_refresh(spec->database, spec->queue, &err)) {
            log_failure(&err, "cannot refresh what operators see");
        }
    } while (fiber_sleep(BOARD_EVERY_MS, IGNORE_ERROR));
}

void control_start(FiberGroup *fibers, EngineSpec *spec) {
    group_spawn(fibers, take_commands, spec);
    group_spawn(fibers, keep_board, spec);
}
