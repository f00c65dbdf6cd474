#include "services/gateway/store/questions.h"

#include "proto/session/open_runs.h"

/* A cancellation that the engine has yet to take closes the questions all the same. */
static const char OPEN_RUNS[] =
    "SELECT CASE WHEN NOT EXISTS (SELECT FROM inputs WHERE session_id = $1"
    "  AND kind = '" INPUT_ROW_CANCEL "' AND starts_with($2 || '-', run_id || '-'))"
    " THEN ledger END FROM sessions WHERE id = $1";

static const char WAITING[] =
    "SELECT id, session_id FROM runs"
    " WHERE finished_at IS NULL AND status = 'waiting' AND coalesce(session_id = $1, true)";

static const char INSERT[] =
    "WITH made AS ("
    "  INSERT INTO answers VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING RETURNING 1"
    ") INSERT INTO inputs (session_id, kind, created_by, body)"
    "  SELECT $2, '" INPUT_ROW_ANSWER "', $5, $6 FROM made RETURNING 1";

bool questions_select(Db db, const StoredRun *run, OpenQuestions *out) {
    OWNED(PGresult) result =
        sql_query(db, OPEN_RUNS, PG_PARAMS(pg_text(run->session), pg_text(run->id)));
    if (!has_row(db, result, ERR_NOT_FOUND, "there is no run %s", run->id)) {
        return false;
    }
    PgRow row = {result};
    const OpenRuns *open_runs = wire_decode(db.arena, &WIRE_OPEN_RUNS, pg_next_bytes(&row), db.err);
    if (!open_runs) {
        return fail(db.err, ERR_SYSTEM, "session %s is damaged: %s", run->session, db.err->message);
    }
    EACH (member, open_runs->runs) {
        EACH (question, member->questions) {
            /* An answer closes a question even before the engine has taken it. */
            bool is_closed = !run_descends(open_runs, member, run->id);
            if (!is_closed && !sql_any(db, "SELECT FROM answers WHERE question = $1",
                                       PG_PARAMS(pg_text(question->id)), &is_closed)) {
                return false;
            }
            if (!is_closed) {
                *ARRAY_PUSH(db.arena, out) = (OpenQuestion){member->id, question};
            }
        }
    }
    return true;
}

bool runs_select_waiting(Db db, const char *session, StoredRuns *out) {
    OWNED(PGresult) result = sql_query(db, WAITING, PG_PARAMS(pg_text(session)));
    ROW_EACH (row, result) {
        StoredRun *run = ARRAY_PUSH(db.arena, out);
        *run = (StoredRun){.id = row_text(&row, db.arena)};
        run->session = row_text(&row, db.arena);
    }
    return result != NULL;
}

bool answer_insert(Db db, const Creation *creation, const char *session, const Answer *answer,
                   bool *first) {
    return sql_any(db, INSERT,
                   PG_PARAMS(pg_text(answer->question), pg_text(session), pg_text(creation->id),
                             pg_bytes(digest_slice(&creation->fingerprint)), pg_text(answer->by),
                             pg_bytes(wire_encode_in(db.arena, &WIRE_ANSWER, answer))),
                   first);
}

bool answer_is_repeat(Db db, const Creation *creation, const char *session, bool *out) {
    OWNED(PGresult) same =
        sql_query(db, "SELECT fingerprint = $3 FROM answers WHERE session_id = $1 AND request = $2",
                  PG_PARAMS(pg_text(session), pg_text(creation->id),
                            pg_bytes(digest_slice(&creation->fingerprint))));
    *out = PQntuples(same) > 0;
    if (*out && !pg_next_bool(&(PgRow){same})) {
        return fail(db.err, ERR_KEY_REUSED, KEY_REUSED_WORDS);
    }
    return same != NULL;
}
