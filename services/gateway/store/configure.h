/* Telling the sessions that are at work of a change, in the statement that makes it. */
#pragma once

#include "common/queue/queue.h"
#include "proto/session/inputs.h"
#include "services/gateway/store/store.h"

/*
 * Follows a `changed`, with the user in $2 and the one session to tell, if any, in $3. A session
 * that is at work
 * reads its secrets and the network rules again when it is woken, and the run passes them to its
 * sandbox.
 */
#define THEN_TELL_SESSIONS                                                           \
    ", busy AS ("                                                                    \
    "  SELECT session_id FROM berths UNION"                                          \
    "  SELECT session_id FROM runs WHERE finished_at IS NULL AND status = 'running'" \
    "), made AS ("                                                                   \
    "  INSERT INTO runs (session_id, id, workflow, input)"                           \
    "  SELECT session_id, 'run_' || left(md5(gen_random_uuid()::text), 20),"         \
    "    '" WORKFLOW_CONFIGURE "', '' FROM busy"                                     \
    "  WHERE coalesce(session_id = $3, true) AND EXISTS (SELECT FROM changed)"       \
    "  RETURNING session_id, id"                                                     \
    "), asked AS ("                                                                  \
    "  INSERT INTO inputs (session_id, kind, run_id, created_by)"                    \
    "  SELECT session_id, '" INPUT_ROW_QUEUED "', id, $2 FROM made"                  \
    ") SELECT session_id FROM made UNION ALL SELECT NULL FROM changed"

/* Wakes those that such a statement has told. `result` may be NULL. */
void wake_told_sessions(Queue *queue, const PGresult *result);
