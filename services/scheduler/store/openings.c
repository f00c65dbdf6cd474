#include "services/scheduler/store/openings.h"

#include "common/pg/rows.h"
#include "proto/messages/opening.h"
#include "services/scheduler/store/model_calls.h"

#define SESSIONS_TRIED 32

/* Only a user's own sessions count, since the forge has yet to say what that user may read. */
static const char RECENT[] =
    "SELECT earlier.id, earlier.state"
    " FROM sessions own, unnest(ARRAY[false, true]) archived, LATERAL ("
    "  SELECT id, state, number FROM sessions"
    "  WHERE created_by COLLATE \"C\" = own.created_by AND (archived_at IS NOT NULL) = archived"
    "  ORDER BY number DESC LIMIT $2) earlier"
    " WHERE own.id = $1 ORDER BY earlier.number DESC LIMIT $2";

static bool read_opening(Job *job, const char *session, RecalledOpening *out, Error *err) {
    MessageRange range;
    if (!messages_load(job->service, session, out->opening.head, 0, &job->arena, &range, err)) {
        return false;
    }
    EACH (message, range.messages) {
        if (text_equal(message->role, ROLE_SYSTEM) && !text_empty(message->topic)) {
            messages_keep_standing(&out->standing, message, &job->arena);
        }
    }
    return true;
}

bool opening_recall(Job *job, const void *request, void *result, Error *err) {
    const Opening *wanted = request;
    RecalledOpening *recalled = result;
    OWNED(PGresult) rows =
        pg_query(job->service, RECENT,
                 PG_PARAMS(pg_text(job->envelope.session), pg_int(SESSIONS_TRIED)), err);
    ROW_EACH (row, rows) {
        const char *session = pg_next_text(&row);
        const SessionState *state = session_decode(&job->arena, pg_next_bytes(&row), IGNORE_ERROR);
        if (state && state->opening.key == wanted->key && state->opening.head) {
            recalled->opening = state->opening;
            return read_opening(job, session, recalled, err);
        }
    }
    return rows != NULL;
}
