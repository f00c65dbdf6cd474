#include "services/scheduler/store/meter.h"

#include "common/base/log.h"
#include "common/crypto/hash.h"

#include <inttypes.h>

#define BATCH_MAX 256
#define UNSTORED_MAX 16384
#define OUTAGE_PAUSE_MS 500

/*
 * A session is locked as it is looked up, since its deletion would otherwise fail the whole batch.
 * Payers are taken in order, so that two schedulers cannot deadlock.
 */
static const char RECORD[] =
    "WITH stored AS ("
    "  INSERT INTO model_calls (id, user_id, session_id, model, purpose, error_code, input_tokens,"
    "    output_tokens, cache_read_tokens, cache_write_tokens, cost_micros, elapsed_ms, at)"
    "  SELECT id, payer, (SELECT id FROM sessions WHERE id = session FOR KEY SHARE), model,"
    "    purpose, error_code, input, output, cache_read, cache_write, cost, elapsed, ended"
    "  FROM unnest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)"
    "    AS noted (id, payer, session, model, purpose, error_code, input, output, cache_read,"
    "      cache_write, cost, elapsed, ended)"
    "  ON CONFLICT DO NOTHING RETURNING *"
    ") INSERT INTO user_spending AS s"
    " SELECT user_id, (at AT TIME ZONE 'UTC')::date,"
    "   count(*) FILTER (WHERE error_code IS NULL AND purpose = ''),"
    "   sum(input_tokens + output_tokens + cache_read_tokens + cache_write_tokens),"
    "   sum(cost_micros), sum(elapsed_ms) FROM stored GROUP BY 1, 2 ORDER BY 1, 2"
    " ON CONFLICT (user_id, day) DO UPDATE SET steps = s.steps + excluded.steps,"
    "   tokens = s.tokens + excluded.tokens, cost_micros = s.cost_micros + excluded.cost_micros,"
    "   elapsed_ms = s.elapsed_ms + excluded.elapsed_ms";
#define RECORD_COLUMNS 13

typedef struct {
    ListNode node;
    const char *id;
    int64_t ended_ms;
    Spending spending;
    Arena arena;
} Record;

static void log_loss(const Spending *spending, const char *why) {
    log_warn("cannot record that %s used %" PRId64 " tokens of %s: %s", spending->payer,
             usage_tokens(&spending->usage), spending->model, why);
}

static void add_row(PgArray *columns, const Record *record) {
    const Spending *spending = &record->spending;
    const Usage *usage = &spending->usage;
    PgValue values[RECORD_COLUMNS] = {
        pg_text(record->id),
        pg_text(spending->payer),
        pg_text(spending->session),
        pg_text(spending->model),
        pg_text(spending->purpose ? spending->purpose : ""),
        pg_text(spending->error_code),
        pg_int(usage->input_tokens),
        pg_int(usage->output_tokens),
        pg_int(usage->cache_read_tokens),
        pg_int(usage->cache_write_tokens),
        pg_int(usage->cost_micros),
        pg_int(spending->elapsed_ms),
        pg_time(record->ended_ms),
    };
    for (size_t i = 0; i < RECORD_COLUMNS; i++) {
        columns[i].type = values[i].type;
        pg_array_add(&columns[i], values[i]);
    }
}

static bool store_oldest(Meter *meter, size_t count, Error *err) {
    PgArray columns[RECORD_COLUMNS] = {0};
    for (ListNode *node = meter->unstored.first; columns[0].count < count; node = node->next) {
        add_row(columns, LIST_ITEM(node, Record, node));
    }
    PgValue params[RECORD_COLUMNS];
    for (size_t i = 0; i < RECORD_COLUMNS; i++) {
        params[i] = pg_array(&columns[i]);
    }
    SCOPED(Shield) shield = fiber_shield();
    OWNED(PGresult) done =
        pg_query(meter->database, RECORD, (PgParams){params, RECORD_COLUMNS}, err);
    for (size_t i = 0; i < RECORD_COLUMNS; i++) {
        pg_array_free(&columns[i]);
    }
    return done != NULL;
}

/* `failure` is NULL if they were stored. */
static void settle_oldest(Meter *meter, size_t count, const Error *failure) {
    for (size_t i = 0; i < count; i++) {
        Record *record = LIST_FIRST(&meter->unstored, Record, node);
        if (failure) {
            log_loss(&record->spending, failure->message);
        }
        list_remove(&meter->unstored, &record->node);
        arena_free(&record->arena);
        free(record);
    }
    meter->settled += count;
}

static void write_all(void *arg) {
    Meter *meter = arg;
    while (meter->unstored.count) {
        size_t count = min_size(meter->unstored.count, BATCH_MAX);
        Error err;
        bool stored = store_oldest(meter, count, &err);
        meter->in_outage = !stored && err.transient;
        cond_wake_all(&meter->progress);
        if (!meter->in_outage) {
            settle_oldest(meter, count, stored ? NULL : &err);
        } else if (fiber_cancelled()) {
            settle_oldest(meter, meter->unstored.count, &err);
        } else {
            fiber_sleep(OUTAGE_PAUSE_MS, IGNORE_ERROR);
        }
    }
}

void meter_note(Meter *meter, const Spending *spending) {
    if (meter->unstored.count >= UNSTORED_MAX) {
        log_loss(spending, "too many records are waiting for Postgres");
        return;
    }
    Record *record = NEW(Record);
    record->id = id_make(&record->arena, "use", random_digest());
    record->ended_ms = clock_now_ms();
    record->spending = *spending;
    Spending *copy = &record->spending;
    const char **texts[] = {&copy->session, &copy->payer, &copy->model, &copy->purpose,
                            &copy->error_code};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        *texts[i] = *texts[i] ? arena_text(&record->arena, slice_of(*texts[i])) : NULL;
    }
    list_append(&meter->unstored, &record->node);
    if (meter->unstored.count == 1) {
        group_spawn(&meter->writer, write_all, meter);
    }
}

void meter_flush(Meter *meter) {
    SCOPED(Shield) shield = fiber_shield();
    size_t goal = meter->settled + meter->unstored.count;
    while (meter->settled < goal && !meter->in_outage) {
        cond_wait(&meter->progress, NO_DEADLINE, IGNORE_ERROR);
    }
}

void meter_close(Meter *meter) {
    group_stop(&meter->writer);
}
