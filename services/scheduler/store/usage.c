#include "services/scheduler/store/usage.h"

#include "common/base/log.h"

#include <inttypes.h>

#define WRITERS_MAX 16

static const char ADMIT[] =
    "WITH RECURSIVE line AS ("
    "  SELECT parent_id, created_by FROM runs WHERE id = $2"
    "  UNION ALL SELECT above.parent_id, above.created_by"
    "  FROM line JOIN runs above ON above.id = line.parent_id WHERE line.created_by IS NULL"
    "), payer AS ("
    "  SELECT coalesce((SELECT id FROM users WHERE id = (SELECT max(created_by) FROM line)"
    "    COLLATE \"C\"), (SELECT created_by FROM sessions WHERE id = $1) COLLATE \"C\", '') AS id"
    ") SELECT id, period, reached FROM payer LEFT JOIN LATERAL ("
    "  SELECT * FROM user_budgets_reached WHERE user_id = payer.id OFFSET 0) budget ON true";

static const char RECORD[] =
    "WITH one AS ("
    "  INSERT INTO model_calls (user_id, session_id, model, purpose, error_code, input_tokens,"
    "    output_tokens, cache_read_tokens, cache_write_tokens, cost_micros, elapsed_ms)"
    "  VALUES ($1, (SELECT id FROM sessions WHERE id = $2), $3, $4, $5, $6, $7, $8, $9, $10, $11)"
    ") INSERT INTO user_spending AS s"
    " VALUES ($1, (now() AT TIME ZONE 'UTC')::date, ($5 IS NULL AND $4 = '')::int,"
    "   $6 + $7 + $8 + $9, $10, $11)"
    " ON CONFLICT (user_id, day) DO UPDATE SET steps = s.steps + excluded.steps,"
    "   tokens = s.tokens + excluded.tokens, cost_micros = s.cost_micros + excluded.cost_micros,"
    "   elapsed_ms = s.elapsed_ms + excluded.elapsed_ms";

bool usage_admit(PgPool *database, const Envelope *job, Arena *arena, Payer *payer, Error *err) {
    OWNED(PGresult) found =
        pg_query(database, ADMIT, PG_PARAMS(pg_text(job->session), pg_text(job->run)), err);
    if (!found) {
        return false;
    }
    PgRow row = {found};
    const char *user = pg_next_text(&row);
    const char *period = pg_next_text(&row);
    const char *reached = pg_next_text(&row);
    if (*reached) {
        return fail(err, ERR_USER_BUDGET,
                    "the user %s has spent this %s's budget of `%s`; wait for the next %s (UTC), "
                    "or ask an admin to raise it",
                    user, period, reached, period);
    }
    *payer = (Payer){arena_text(arena, slice_of(user)), .has_budget = *period != '\0'};
    return true;
}

void usage_record(PgPool *database, const Spending *spending) {
    SCOPED(Shield) shield = fiber_shield();
    const Usage *usage = &spending->usage;
    Error err;
    OWNED(PGresult) done = pg_query(
        database, RECORD,
        PG_PARAMS(pg_text(spending->payer), pg_text(spending->session), pg_text(spending->model),
                  pg_text(spending->purpose ? spending->purpose : ""),
                  pg_text(spending->error_code), pg_int(usage->input_tokens),
                  pg_int(usage->output_tokens), pg_int(usage->cache_read_tokens),
                  pg_int(usage->cache_write_tokens), pg_int(usage->cost_micros),
                  pg_int(spending->elapsed_ms)),
        &err);
    if (!done) {
        log_warn("cannot record that %s used %" PRId64 " tokens of %s: %s", spending->payer,
                 usage_tokens(usage), spending->model, err.message);
    }
}

typedef struct {
    PgPool *database;
    Spending spending;
    Arena arena;
} Writer;

static void write_record(void *arg) {
    Writer *writer = arg;
    usage_record(writer->database, &writer->spending);
    arena_free(&writer->arena);
    free(writer);
}

void usage_record_meanwhile(FiberGroup *writers, PgPool *database, const Spending *spending) {
    if (writers->members.count >= WRITERS_MAX) {
        usage_record(database, spending);
        return;
    }
    Writer *writer = NEW(Writer);
    *writer = (Writer){database, *spending};
    Spending *copy = &writer->spending;
    const char **texts[] = {&copy->session, &copy->payer, &copy->model, &copy->purpose,
                            &copy->error_code};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        *texts[i] = *texts[i] ? arena_text(&writer->arena, slice_of(*texts[i])) : NULL;
    }
    group_spawn(writers, write_record, writer);
}
