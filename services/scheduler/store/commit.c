#include "services/scheduler/store/sessions.h"

#include "common/base/asset.h"
#include "common/pg/rows.h"
#include "services/shared/index.h"

extern const Assets SCHEDULER_ASSETS;

/* The parameters of commit.sql: for each table, the types of its columns. */
typedef enum {
    SESSIONS,
    EVENTS,
    MESSAGES,
    STEPS,
    RUNS,
    INPUTS,
    GIVEN_UP,
    SNAPSHOTS,
    HELD_RESERVATIONS,
    LEFT_RESERVATIONS,
    MODEL_CALLS,
    REFERENCES,
    THREADS,
    SEARCH_ENTRIES,
    TABLE_COUNT,
} Table;

static const PgType COLUMNS[TABLE_COUNT][15] = {
    [SESSIONS] = {PG_TEXT, PG_INT, PG_BYTES, PG_BYTES, PG_INT, PG_BYTES, PG_TIME, PG_TEXT, PG_TEXT},
    [EVENTS] = {PG_TEXT, PG_INT, PG_TEXT, PG_BYTES, PG_TEXT, PG_BYTES},
    [MESSAGES] = {PG_TEXT, PG_INT, PG_INT, PG_BYTES, PG_BOOL},
    [STEPS] = {PG_TEXT, PG_TEXT, PG_INT, PG_TEXT, PG_INT, PG_TEXT, PG_TEXT, PG_TEXT, PG_TIME,
               PG_TIME, PG_TIME, PG_TEXT},
    [RUNS] = {PG_TEXT, PG_TEXT, PG_TEXT, PG_TEXT, PG_BYTES, PG_TEXT, PG_BYTES, PG_TEXT, PG_TEXT,
              PG_TIME, PG_TIME},
    [INPUTS] = {PG_TEXT, PG_INT},
    [GIVEN_UP] = {PG_TEXT, PG_TEXT, PG_TEXT, PG_INT, PG_TEXT, PG_INT, PG_BYTES, PG_BYTES, PG_TIME},
    [SNAPSHOTS] = {PG_TEXT, PG_TEXT, PG_TEXT, PG_INT, PG_TEXT, PG_TEXT, PG_BYTES, PG_INT, PG_BYTES,
                   PG_TIME, PG_TIME, PG_TEXT, PG_TEXT},
    [HELD_RESERVATIONS] = {PG_TEXT, PG_TIME, PG_TEXT, PG_BYTES, PG_INT, PG_INT, PG_INT},
    [LEFT_RESERVATIONS] = {PG_TEXT},
    [MODEL_CALLS] = {PG_TEXT, PG_TEXT, PG_TEXT, PG_TEXT, PG_TEXT, PG_TEXT, PG_INT, PG_INT, PG_INT,
                     PG_INT, PG_INT, PG_INT, PG_INT, PG_TIME},
    [REFERENCES] = {PG_TEXT, PG_TEXT, PG_TEXT, PG_INT, PG_TEXT},
    [THREADS] = {PG_TEXT, PG_TEXT, PG_INT},
    [SEARCH_ENTRIES] = {PG_TEXT, PG_INT, PG_TEXT},
};

typedef struct {
    PgArray columns[PG_PARAMS_MAX];
    size_t count;
    size_t first_of[TABLE_COUNT];
    unsigned shape; /* This has a bit for each table that has rows. */
} Rows;

static void rows_init(Rows *rows) {
    for (Table table = SESSIONS; table < TABLE_COUNT; table++) {
        rows->first_of[table] = rows->count;
        for (const PgType *type = COLUMNS[table]; *type; type++) {
            rows->columns[rows->count++].type = *type;
        }
    }
}

static void rows_free(Rows *rows) {
    for (size_t i = 0; i < rows->count; i++) {
        pg_array_free(&rows->columns[i]);
    }
}
DEFINE_SCOPED(Rows, rows_free)

static void add(Rows *rows, Table table, PgParams row) {
    REQUIRE(COLUMNS[table][row.count - 1] && !COLUMNS[table][row.count]);
    rows->shape |= 1U << table;
    for (size_t i = 0; i < row.count; i++) {
        pg_array_add(&rows->columns[rows->first_of[table] + i], row.items[i]);
    }
}

static PgValue optional(const char *text) {
    return pg_text(text_empty(text) ? NULL : text);
}

static void add_index(Rows *rows, const Transition *t, const LiveEvent *event) {
    PgValue session = pg_text(t->record.row.id);
    EventIndex index = event_index(event, t->arena);
    EACH (reference, index.references) {
        add(rows, REFERENCES,
            PG_PARAMS(session, pg_text(reference->kind), pg_text(reference->target),
                      pg_int(event->seq), optional(index.run)));
    }
    if (!text_empty(index.said)) {
        add(rows, SEARCH_ENTRIES, PG_PARAMS(session, pg_int(event->seq), pg_text(index.said)));
    }
    if (index.opened.source) {
        add(rows, THREADS,
            PG_PARAMS(session, pg_text(thread_index_key(index.opened, t->arena)),
                      pg_int(index.opened.number)));
    }
}

static void add_history(Rows *rows, const Transition *t) {
    PgValue session = pg_text(t->record.row.id);
    for (size_t i = 0; i < t->log.events.count; i++) {
        const LiveEvent *event = &t->log.events.items[i];
        add(rows, EVENTS,
            PG_PARAMS(session, pg_int(event->seq), pg_text(event->type), pg_bytes(event->json),
                      pg_text(t->key->id), pg_bytes(digest_slice(&t->macs.items[i]))));
        add_index(rows, t, event);
    }
    EACH (message, t->messages) {
        add(rows, MESSAGES,
            PG_PARAMS(session, pg_int(message->number), pg_int(message->parent),
                      pg_bytes(message->body), pg_bool(message_has_blobs(message->body))));
    }
    EACH (ended, t->steps) {
        const Outcome *outcome = &ended->outcome;
        add(rows, STEPS,
            PG_PARAMS(session, pg_text(ended->run), pg_int(ended->step.number),
                      pg_text(ended->step.kind), pg_int(ended->step.attempt),
                      optional(outcome->worker), optional(outcome->failure.code),
                      optional(outcome->failure.message), pg_time(ended->step.created_ms),
                      pg_time(outcome->started_ms), pg_time(t->now_ms),
                      optional(ended->step.label)));
    }
}

static void add_spendings(Rows *rows, const Transition *t) {
    EACH (call, t->spendings) {
        const Usage *usage = &call->usage;
        add(rows, MODEL_CALLS,
            PG_PARAMS(pg_text(t->record.row.id), pg_text(call->id), optional(call->payer),
                      pg_text(call->model), pg_text(call->purpose), optional(call->error_code),
                      pg_int(usage->input_tokens), pg_int(usage->output_tokens),
                      pg_int(usage->cache_read_tokens), pg_int(usage->cache_write_tokens),
                      pg_int(usage->cost_micros), pg_int(usage->unpriced), pg_int(call->elapsed_ms),
                      pg_time(call->ended_ms)));
    }
}

static void add_present(Rows *rows, const Transition *t) {
    const SessionRow *row = &t->record.row;
    PgValue session = pg_text(row->id);
    add(rows, SESSIONS,
        PG_PARAMS(session, pg_int(row->version), pg_bytes(row->state), pg_bytes(row->open_runs),
                  pg_int(row->log_seq), pg_bytes(row->log_mac), pg_time(row->due_ms),
                  optional(t->session->title), pg_text(session_search_text(t->session, t->arena))));
    EACH (update, t->runs) {
        add(rows, RUNS,
            PG_PARAMS(session, pg_text(update->run.id), optional(update->run.parent),
                      pg_text(update->run.workflow), pg_bytes(update->run.input),
                      pg_text(update->status), pg_bytes(update->result),
                      optional(update->failure.code), optional(update->failure.message),
                      pg_time(update->started_ms), pg_time(update->finished_ms)));
    }
    EACH (input, t->record.inputs) {
        add(rows, INPUTS, PG_PARAMS(session, pg_int(input->number)));
    }
}

static void add_dead_jobs(Rows *rows, const Transition *t) {
    EACH (dead, t->dead_jobs) {
        const DeadLetter *dead_letter = dead->dead_letter;
        const Step *step =
            run_step(open_runs_find(&dead_letter->open_runs, dead_letter->run), dead_letter->step);
        add(rows, GIVEN_UP,
            PG_PARAMS(pg_text(t->record.row.id), pg_text(dead->run), pg_text(dead_letter->run),
                      pg_int(step->number), pg_text(step->kind), pg_int(step->attempt),
                      pg_bytes(step->request),
                      pg_bytes(wire_encode_in(t->arena, &WIRE_DEAD_LETTER, dead_letter)),
                      pg_time(t->now_ms)));
    }
}

static void add_sandbox(Rows *rows, const Transition *t) {
    PgValue session = pg_text(t->record.row.id);
    EACH (snapshot, t->snapshots) {
        const Checkpoint *checkpoint = snapshot->checkpoint;
        SCOPED(Buf) blobs = {0};
        EACH (blob, snapshot->blobs) {
            buf_printf(&blobs, "%s\n", *blob);
        }
        PgValue turn = pg_int(snapshot->turn);
        turn.null = snapshot->turn == 0;
        add(rows, SNAPSHOTS,
            PG_PARAMS(session, pg_text(checkpoint->id), pg_text(snapshot->kind), turn,
                      pg_text(checkpoint->provider), pg_text(checkpoint->reference),
                      pg_bytes(buf_slice(&blobs)), pg_int(snapshot->size_bytes),
                      pg_bytes(snapshot->state), pg_time(checkpoint->taken_ms),
                      pg_time(snapshot->expires_ms), pg_text(snapshot->name),
                      pg_text(snapshot->version)));
    }
    const Reservation *reservation = &t->reservation;
    if (t->reservation_changed && reservation->held) {
        PgValue due = pg_int(reservation_due_ms(reservation));
        due.null = reservation_due_ms(reservation) == INT64_MAX;
        PgValue idle_from = pg_int(reservation->used_ms);
        idle_from.null = reservation->busy;
        add(rows, HELD_RESERVATIONS,
            PG_PARAMS(session, pg_time(reservation->asked_ms),
                      pg_text(reservation->waiting ? NULL : reservation->home),
                      pg_bytes(wire_encode_in(t->arena, &WIRE_RESERVATION, reservation)), due,
                      idle_from, pg_int(reservation->direct_use_ms)));
    } else if (t->reservation_changed) {
        add(rows, LEFT_RESERVATIONS, PG_PARAMS(session));
    }
}

/* Kept for good, since the pool knows a statement by its address. Few shapes ever occur. */
static const char *statement_for(unsigned shape) {
    static char *statements[1U << TABLE_COUNT];
    if (!statements[shape]) {
        SCOPED(Buf) sql = {0};
        Slice rest = asset_get(&SCHEDULER_ASSETS, "commit.sql");
        for (Table table = SESSIONS; table < TABLE_COUNT; table++) {
            Slice paragraph = slice_head(rest, slice_find(rest, S("\n\n")) + 2);
            rest = slice_skip(rest, paragraph.len);
            buf_add(&sql, shape & (1U << table) ? paragraph : S(""));
        }
        buf_add(&sql, rest);
        statements[shape] = mem_strdup(buf_text(&sql));
    }
    return statements[shape];
}

bool sessions_commit(PgPool *database, Transitions transitions, Error *err) {
    SCOPED(Rows) rows = {0};
    rows_init(&rows);
    EACH (t, transitions) {
        add_present(&rows, *t);
        add_history(&rows, *t);
        add_spendings(&rows, *t);
        add_dead_jobs(&rows, *t);
        add_sandbox(&rows, *t);
    }
    PgValue params[PG_PARAMS_MAX];
    for (size_t i = 0; i < rows.count; i++) {
        params[i] = pg_array(&rows.columns[i]);
        params[i].null = rows.columns[i].count == 0;
        if (rows.columns[i].bytes.overflowed) {
            return fail(err, ERR_TOO_LARGE, "the commit is too large");
        }
    }
    OWNED(PGresult) won =
        pg_query(database, statement_for(rows.shape), (PgParams){params, rows.count}, err);
    ROW_EACH (row, won) {
        const char *id = pg_next_text(&row);
        EACH (t, transitions) {
            (*t)->committed |= text_equal((*t)->record.row.id, id);
        }
    }
    return won != NULL;
}
