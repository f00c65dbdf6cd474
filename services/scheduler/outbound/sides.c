#include "services/scheduler/outbound/sides.h"

#include "common/blob/parts.h"
#include "common/io/file.h"
#include "common/pg/rows.h"
#include "proto/session/inputs.h"
#include "services/scheduler/agent/context/prompts.h"
#include "services/scheduler/flow/workflows.h"
#include "services/scheduler/outbound/outbound.h"
#include "services/shared/secrets/credentials.h"

#define TASK_MAX_BYTES (32 * KIB)

static const char START[] =
    "WITH made AS ("
    "  INSERT INTO sessions (id, created_by, fingerprint, title, state, side_of)"
    "  SELECT $2, created_by, '', $3, $4, id FROM sessions WHERE id = $1"
    "  ON CONFLICT DO NOTHING RETURNING id, coalesce(nullif($9, ''), created_by) AS payer"
    "), conversation AS ("
    "  INSERT INTO messages SELECT made.id, number, parent, body, has_blobs"
    "  FROM made, messages WHERE session_id = $1 AND number <= $5"
    "), run AS ("
    "  INSERT INTO runs (id, created_by, session_id, workflow, input, awaited)"
    "  SELECT $6, payer, id, $7, $8, true FROM made"
    ") INSERT INTO inputs (session_id, kind, run_id, created_by)"
    "  SELECT id, '" INPUT_ROW_CREATED "', NULL, payer FROM made"
    "  UNION ALL SELECT id, '" INPUT_ROW_QUEUED "', $6, payer FROM made";

static const char END[] =
    "WITH closed AS ("
    "  UPDATE sessions SET archived_at = now() WHERE id = $1 AND archived_at IS NULL RETURNING id"
    "), run AS ("
    "  INSERT INTO runs (id, session_id, workflow, input) SELECT $2 || '-end', id, $3, '' FROM "
    "closed"
    ") INSERT INTO inputs (session_id, kind, run_id, created_by)"
    "  SELECT id, '" INPUT_ROW_CANCEL "', $2, 'outboard' FROM closed"
    "  UNION ALL SELECT id, '" INPUT_ROW_QUEUED "', $2 || '-end', 'outboard' FROM closed";

static const char READ[] = "SELECT error_code, error_message, result, state FROM runs r JOIN "
                           "sessions s ON s.id = session_id"
                           " WHERE r.id = $1 AND finished_at IS NOT NULL";

static const char ADOPT[] =
    "WITH found AS ("
    "  SELECT state FROM snapshots WHERE session_id = $2 AND turn IS NOT NULL AND expires_at > "
    "now()"
    "  ORDER BY number DESC LIMIT 1"
    "), copied AS ("
    "  INSERT INTO messages"
    "  SELECT $1, number + $5, parent + CASE WHEN parent > $3 THEN $5 ELSE 0 END, body, has_blobs"
    "  FROM messages WHERE session_id = $2 AND number > $3 AND number <= $4"
    "    AND EXISTS (SELECT FROM found) ON CONFLICT DO NOTHING"
    ") SELECT error_code, error_message, result, state FROM found, runs"
    "  WHERE session_id = $2 AND awaited";

static Db db_for(Job *job, Error *err) {
    return db_of(((const Outbound *)job->service)->database, &job->arena, err);
}

static void wake(const Job *job, const Side *side) {
    queue_wake(((const Outbound *)job->service)->queue, side->session);
}

bool sides_start(Job *job, const void *job_request, void *result, Error *err) {
    const SideRequest *request = job_request;
    EACH (side, request->sides) {
        SessionState *state = session_decode(&job->arena, side->state, err);
        if (!state) {
            return false;
        }
        state->side_of = job->envelope.session;
        Slice stored = wire_encode_in(&job->arena, &WIRE_SESSION_STATE, state);
        if (!sql_run(
                db_for(job, err), START,
                PG_PARAMS(pg_text(state->side_of), pg_text(side->session), pg_text(state->title),
                          pg_bytes(stored), pg_int(state->message_count), pg_text(side->run),
                          pg_text(side->workflow), pg_bytes(side->input), pg_text(request->by)))) {
            return false;
        }
        wake(job, side);
    }
    return true;
}

bool sides_end(Job *job, const void *request, void *result, Error *err) {
    EACH (side, ((const SideRequest *)request)->sides) {
        if (!sql_run(db_for(job, err), END,
                     PG_PARAMS(pg_text(side->session), pg_text(side->run),
                               pg_text(VACATE_WORKFLOW.name)))) {
            return false;
        }
        wake(job, side);
    }
    return true;
}

static SideEnd read_end(const PGresult *found, Arena *arena) {
    PgRow row = {found};
    SideEnd end = {.failure.code = row_text(&row, arena)};
    end.failure.message = row_text(&row, arena);
    end.result = row_bytes(&row, arena);
    end.state = row_bytes(&row, arena);
    return end;
}

bool sides_read(Job *job, const void *request, void *result, Error *err) {
    static const SideEnd GONE = {{ERR_CANCELLED, "its session has been deleted"}};
    SideEnds *ends = result;
    EACH (side, ((const SideRequest *)request)->sides) {
        OWNED(PGresult) found = sql_query(db_for(job, err), READ, PG_PARAMS(pg_text(side->run)));
        if (!found) {
            return false;
        }
        *ARRAY_PUSH(&job->arena, &ends->ends) =
            PQntuples(found) ? read_end(found, &job->arena) : GONE;
    }
    return true;
}

bool side_adopt(Job *job, const void *job_request, void *result, Error *err) {
    const AdoptRequest *request = job_request;
    const Attempt *attempt = &request->attempt;
    Db db = db_for(job, err);
    OWNED(PGresult) found =
        sql_query(db, ADOPT,
                  PG_PARAMS(pg_text(job->envelope.session), pg_text(attempt->session),
                            pg_int(attempt->first_message), pg_int(attempt->last_message),
                            pg_int(request->offset)));
    if (!has_row(db, found, ERR_NOT_FOUND,
                 "that attempt's files were not saved, or have expired")) {
        return false;
    }
    *(SideEnd *)result = read_end(found, &job->arena);
    return true;
}

static bool read_patch(const BlobStore *blobs, const char *blob, size_t max_bytes, Buf *out,
                       Error *err) {
    int64_t size = 0;
    SCOPED(Buf) start = {0};
    SCOPED(Fd) fd = parts_open(blobs, blob, &size, err);
    if (fd < 0 || !fd_read(fd, &start, max_bytes, err)) {
        return false;
    }
    utf8_printable(out, buf_slice(&start));
    buf_add_text(out, (int64_t)start.len < size ? "\n[The diff goes on, and is cut here.]\n" : "");
    return true;
}

/* The run of a pick has no message of a person's. */
static bool read_task(Job *job, const char *run, const char **task, Error *err) {
    OWNED(PGresult) found = sql_query(db_for(job, err), "SELECT input FROM runs WHERE id = $1",
                                      PG_PARAMS(pg_text(run)));
    ROW_EACH (row, found) {
        const AgentInput *input =
            wire_decode(&job->arena, &WIRE_AGENT_INPUT, row_bytes(&row, &job->arena), IGNORE_ERROR);
        if (input && !*input->picks) {
            *task = without_keys(&job->arena, excerpt(&job->arena, input->text, TASK_MAX_BYTES));
        }
    }
    return found != NULL;
}

bool patches_read(Job *job, const void *job_request, void *result, Error *err) {
    const BlobStore *blobs = ((const Outbound *)job->service)->blobs;
    const Patches *request = job_request;
    EACH (blob, request->patches) {
        SCOPED(Buf) text = {0};
        if (**blob &&
            !(blobs && read_patch(blobs, *blob, (size_t)request->max_bytes, &text, err))) {
            buf_set(&text, S("[The diff could not be read.]\n"));
        }
        strings_add(&job->arena, &((Patches *)result)->patches,
                    arena_text(&job->arena, buf_slice(&text)));
    }
    return read_task(job, request->run, &((Patches *)result)->task, err);
}
