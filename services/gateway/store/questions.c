#include "services/gateway/store/questions.h"

#include "proto/session/inputs.h"
#include "proto/session/network.h"
#include "proto/session/open_runs.h"

/* An answer or a cancellation that the engine has yet to take closes a question all the same. */
static const char OPEN[] =
    "SELECT CASE WHEN NOT EXISTS (SELECT FROM inputs WHERE session_id = $1"
    "  AND kind = '" INPUT_ROW_CANCEL
    "' AND starts_with($2 || '-', run_id || '-')) THEN ledger END,"
    " (SELECT string_agg(question, ' ') FROM answers"
    "  WHERE session_id = $1 AND position(convert_to(question, 'UTF8') IN ledger) > 0)"
    " FROM sessions WHERE id = $1";

static const char AWAITING_HOSTS[] =
    "SELECT runs.id, session_id FROM runs JOIN sessions ON sessions.id = session_id"
    " WHERE finished_at IS NULL AND runs.status = 'waiting' AND coalesce(session_id = $1, true)"
    "  AND position('" NETWORK_APPROVAL "'::bytea IN ledger) > 0";

static const char INSERT[] =
    "WITH made AS ("
    "  INSERT INTO answers VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING RETURNING 1"
    ") INSERT INTO inputs (session_id, kind, created_by, body)"
    "  SELECT $2, '" INPUT_ROW_ANSWER "', $5, $6 FROM made RETURNING 1";

bool questions_select(PgPool *database, const StoredRun *run, Arena *arena, OpenQuestions *out,
                      Error *err) {
    OWNED(PGresult) result =
        pg_query(database, OPEN, PG_PARAMS(pg_text(run->session), pg_text(run->id)), err);
    if (PQntuples(result) == 0) {
        return result && fail(err, ERR_NOT_FOUND, "there is no run %s", run->id);
    }
    PgRow row = {result};
    const OpenRuns *open_runs = wire_decode(arena, &WIRE_OPEN_RUNS, pg_next_bytes(&row), err);
    if (!open_runs) {
        return fail(err, ERR_SYSTEM, "session %s is damaged: %s", run->session, err->message);
    }
    Slice answered = pg_next_bytes(&row);
    EACH (member, open_runs->runs) {
        EACH (question, member->questions) {
            if (run_descends(open_runs, member, run->id) &&
                !slice_contains(answered, slice_of(question->id))) {
                *ARRAY_PUSH(arena, out) = (OpenQuestion){member->id, question};
            }
        }
    }
    return true;
}

bool runs_awaiting_hosts(PgPool *database, const char *session, Arena *arena, WaitingRuns *out,
                         Error *err) {
    OWNED(PGresult) result = pg_query(database, AWAITING_HOSTS, PG_PARAMS(pg_text(session)), err);
    for (int i = 0; i < PQntuples(result); i++) {
        PgRow row = {result, i};
        StoredRun *run = ARRAY_PUSH(arena, out);
        *run = (StoredRun){.id = arena_text(arena, pg_next_bytes(&row))};
        run->session = arena_text(arena, pg_next_bytes(&row));
    }
    return result != NULL;
}

bool answer_insert(PgPool *database, const Creation *creation, const char *session,
                   const Answer *answer, bool *first, Error *err) {
    SCOPED(Arena) arena = {0};
    OWNED(PGresult) made =
        pg_query(database, INSERT,
                 PG_PARAMS(pg_text(answer->question), pg_text(session), pg_text(creation->id),
                           pg_bytes(digest_slice(&creation->fingerprint)), pg_text(answer->by),
                           pg_bytes(wire_encode_in(&arena, &WIRE_ANSWER, answer))),
                 err);
    *first = PQntuples(made) > 0;
    return made != NULL;
}

bool answer_is_repeat(PgPool *database, const Creation *creation, const char *session, bool *out,
                      Error *err) {
    OWNED(PGresult) same = pg_query(
        database, "SELECT fingerprint = $3 FROM answers WHERE session_id = $1 AND request = $2",
        PG_PARAMS(pg_text(session), pg_text(creation->id),
                  pg_bytes(digest_slice(&creation->fingerprint))),
        err);
    *out = PQntuples(same) > 0;
    return same && (!*out || pg_next_bool(&(PgRow){same}) ||
                    fail(err, ERR_KEY_REUSED, "this key was used before, for another request"));
}
