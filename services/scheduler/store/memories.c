#include "services/scheduler/store/memories.h"

#include "common/pg/pool.h"
#include "common/pg/rows.h"
#include "proto/messages/memory.h"

/* The update changes nothing, and is there so that a known note gives its row. */
static const char PROPOSE[] = "INSERT INTO memories AS m (id, repo, text, session_id)"
                              " SELECT memory_id($1, $2), memory_repo($1), $2, $3"
                              " WHERE EXISTS (SELECT FROM memories WHERE id = memory_id($1, $2))"
                              "    OR (SELECT count(*) FROM memories"
                              "        WHERE repo = memory_repo($1) AND accepted_by IS NULL) < $4"
                              " ON CONFLICT (id) DO UPDATE SET text = m.text"
                              " RETURNING id, accepted_by IS NOT NULL";

static const char RECALL[] =
    "SELECT wanted, text FROM unnest($1::text[]) wanted"
    " JOIN memories ON repo = memory_repo(wanted) AND accepted_by IS NOT NULL"
    " ORDER BY wanted, number";

bool memory_propose(Job *job, const void *request, void *result, Error *err) {
    const Memory *proposed = request;
    OWNED(PGresult) stored =
        pg_query(job->service, PROPOSE,
                 PG_PARAMS(pg_text(proposed->repo), pg_text(proposed->text),
                           pg_text(job->envelope.session), pg_int(MEMORIES_MAX)),
                 err);
    if (!stored) {
        return false;
    }
    if (PQntuples(stored) == 0) {
        return fail(err, ERR_MEMORY_FULL, "%d notes on this repository await a person already",
                    MEMORIES_MAX);
    }
    Memory *memory = result;
    PgRow row = {stored};
    *memory = *proposed;
    memory->id = arena_text(&job->arena, pg_next_bytes(&row));
    memory->accepted = pg_next_bool(&row);
    return true;
}

bool memories_recall(Job *job, const void *job_request, void *job_result, Error *err) {
    const RecallRequest *request = job_request;
    RecallResult *result = job_result;
    OWNED(PGresult) rows =
        pg_query(job->service, RECALL, PG_PARAMS(pg_texts(request->repos, &job->arena)), err);
    ROW_EACH (row, rows) {
        Memory *memory = ARRAY_PUSH(&job->arena, &result->memories);
        memory->repo = arena_text(&job->arena, pg_next_bytes(&row));
        memory->text = arena_text(&job->arena, pg_next_bytes(&row));
    }
    return rows != NULL;
}
